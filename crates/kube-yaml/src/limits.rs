//! The bounds that keep a hostile text from using up the memory or the stack.

/// The longest text that is read, in bytes.
pub const MAX_BYTES: usize = 128 << 20;

/// How deep maps and lists may nest. A CRD takes two levels for each level of its schema.
pub const MAX_DEPTH: usize = 400;

/// Roughly how much memory the copies made for anchors and aliases may take in one text, in bytes.
pub const MAX_ALIAS_BYTES: usize = 32 << 20;

/// How many maps a manifest or a file of settings may hold. Each takes about 640 bytes.
pub const MAX_MAPS: usize = 400_000;

/// How many keys and values of any type it may hold.
pub const MAX_VALUES: usize = 4_000_000;

/// How many more maps and values one text may hold.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    maps: usize,
    values: usize,
}

impl Room {
    pub const FOR_A_FILE: Self = Self {
        maps: MAX_MAPS,
        values: MAX_VALUES,
    };
    pub const UNLIMITED: Self = Self {
        maps: usize::MAX,
        values: usize::MAX,
    };

    pub fn take_map(&mut self) -> Result<(), String> {
        take_one(&mut self.maps, MAX_MAPS, "maps")
    }

    pub fn take_value(&mut self) -> Result<(), String> {
        take_one(&mut self.values, MAX_VALUES, "values")
    }
}

fn take_one(left: &mut usize, limit: usize, what: &str) -> Result<(), String> {
    if *left == 0 {
        return Err(format!(
            "the text holds more than {limit} {what}; split it into several files"
        ));
    }
    *left -= 1;
    Ok(())
}
