//! Stands in for Apple's SDK, which may not be used on Linux.
//!
//! The linker needs only to know which library has each symbol. Zig knows the C library's. These
//! are the others, with which the plugins read the system's certificate store. A symbol that is
//! missing here fails the link, which names it.

use std::fs;
use std::path::Path;

use anyhow::Result;

const FRAMEWORKS: [(&str, &[&str]); 2] = [
    (
        "CoreFoundation",
        &[
            "CFArrayGetCount",
            "CFArrayGetValueAtIndex",
            "CFArrayCreate",
            "CFDataGetBytePtr",
            "CFDataGetLength",
            "CFDictionaryGetValueIfPresent",
            "CFEqual",
            "CFNumberGetValue",
            "CFRelease",
            "CFRetain",
            "CFStringCreateWithBytesNoCopy",
            "CFStringGetBytes",
            "CFStringGetCStringPtr",
            "CFStringGetLength",
            "kCFAllocatorDefault",
            "kCFAllocatorNull",
            "kCFTypeArrayCallBacks",
        ],
    ),
    (
        "Security",
        &[
            "SecCertificateCopyData",
            "SecCopyErrorMessageString",
            "SecTrustSettingsCopyCertificates",
            "SecTrustSettingsCopyTrustSettings",
        ],
    ),
];

/// Writes a text stub of each framework into `folder`.
pub(super) fn write(folder: &Path) -> Result<()> {
    for (name, symbols) in FRAMEWORKS {
        let framework = folder.join(format!("{name}.framework"));
        fs::create_dir_all(&framework)?;
        fs::write(framework.join(format!("{name}.tbd")), stub(name, symbols))?;
    }
    Ok(())
}

fn stub(name: &str, symbols: &[&str]) -> String {
    let symbols = symbols.join(", _");
    format!(
        "--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: '/System/Library/Frameworks/{name}.framework/Versions/A/{name}'
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ _{symbols} ]
...
"
    )
}
