//! Compresses the facts of the base schema, which are committed as text.

use std::fs::File;
use std::path::PathBuf;
use std::{env, io};

use flate2::Compression;
use flate2::write::DeflateEncoder;

const FACTS: &str = "src/generated/sdk.json";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={FACTS}");
    let output = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("sdk.deflate");
    let mut encoder = DeflateEncoder::new(File::create(output)?, Compression::best());
    io::copy(&mut File::open(FACTS)?, &mut encoder)?;
    encoder.finish().map(drop)
}
