//! Completing a `generateName`, by the API server's rule.

/// The length of a DNS label, which a generated name must fit.
const LONGEST_NAME: usize = 63;
const SUFFIX_LENGTH: usize = 5;
/// With no vowels, a suffix spells no word.
const SUFFIX_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";

/// As much of a `generateName` as leaves room for the suffix.
pub fn prefix(generate_name: &str) -> String {
    generate_name
        .chars()
        .take(LONGEST_NAME - SUFFIX_LENGTH)
        .collect()
}

/// A name that starts with the [`prefix`]. Each of five numbers picks a character of the suffix.
pub fn complete(generate_name: &str, numbers: impl Iterator<Item = usize>) -> String {
    let mut name = prefix(generate_name);
    for number in numbers.take(SUFFIX_LENGTH) {
        name.push(SUFFIX_ALPHABET[number % SUFFIX_ALPHABET.len()].into());
    }
    name
}
