//! The few places where Go's parser has parted from libyaml.
//!
//! In each, Go takes a character as ordinary text, and libyaml refuses it. So the parser is shown a
//! stand-in, and the character is put back into the scalars that come out.

use std::borrow::Cow;

/// Stand-ins come from here. Unicode reserves these for a program's internal use.
const NONCHARACTERS: std::ops::RangeInclusive<char> = '\u{fdd0}'..='\u{fdef}';

/// Starts what stands for a character in a tag, where only those of a URI may be.
const IN_TAG: &str = "~%7E~%7E";

/// The characters that end a tag only for libyaml, and the letters that follow [`IN_TAG`] for them.
const ENDS_OF_TAG: [(u8, char); 3] = [(b',', 'c'), (b'[', 'o'), (b']', 'e')];

/// A line break to libyaml, and the only kind that it keeps as it is.
pub(crate) const LINE_SEPARATOR: char = '\u{2028}';

#[derive(Clone, Copy, PartialEq)]
enum Oddity {
    /// In `{a:}`, the colon is part of the key.
    ColonBeforeIndicator,
    /// In double quotes, `\'` is an apostrophe.
    EscapedApostrophe,
    /// Only at the start of a text is it skipped.
    ByteOrderMark,
    /// In `[!a, b]`, the comma is part of the tag. So is a bracket.
    EndOfTag(char),
}

/// A text as libyaml must be shown it.
pub(crate) struct Adapted<'a> {
    pub text: Cow<'a, str>,
    stand_ins: Option<StandIns>,
}

#[derive(Clone, Copy)]
struct StandIns {
    colon: char,
    backslash: char,
    mark: char,
}

impl<'a> Adapted<'a> {
    pub fn new(text: &'a str) -> Self {
        let oddities = find(text);
        let stand_ins = if oddities.is_empty() {
            None
        } else {
            StandIns::absent_from(text)
        };
        let Some(stand_in) = stand_ins else {
            return Self {
                text: text.into(),
                stand_ins,
            };
        };
        let mut adapted = String::with_capacity(text.len() + oddities.len() * IN_TAG.len());
        let mut copied = 0;
        for (at, oddity) in oddities {
            adapted += &text[copied..at];
            copied = text.ceil_char_boundary(at + 1);
            match oddity {
                Oddity::ColonBeforeIndicator => adapted.push(stand_in.colon),
                Oddity::EscapedApostrophe => adapted.push(stand_in.backslash),
                Oddity::ByteOrderMark => adapted.push(stand_in.mark),
                Oddity::EndOfTag(letter) => adapted += &format!("{IN_TAG}{letter}"),
            }
        }
        adapted += &text[copied..];
        Self {
            text: adapted.into(),
            stand_ins,
        }
    }

    /// A scalar as it is in the real text.
    pub fn restore(&self, mut scalar: String, is_double_quoted: bool) -> String {
        let Some(StandIns {
            colon,
            backslash,
            mark,
        }) = self.stand_ins
        else {
            return scalar;
        };
        if scalar.is_ascii() && !scalar.contains('~') {
            return scalar;
        }
        for (end, letter) in ENDS_OF_TAG {
            scalar = scalar.replace(&format!("{IN_TAG}{letter}"), &char::from(end).to_string());
        }
        scalar
            .replace(colon, ":")
            .replace(backslash, if is_double_quoted { "" } else { "\\" })
            .replace(mark, "\u{feff}")
    }
}

impl StandIns {
    /// Characters that the text has neither as they are nor as an escape.
    fn absent_from(text: &str) -> Option<Self> {
        let escapes = text.match_indices('\\').filter_map(|(at, _)| {
            let digits = match text.as_bytes().get(at + 1)? {
                b'u' => text.get(at + 2..at + 6)?,
                b'U' => text.get(at + 2..at + 10)?,
                _ => return None,
            };
            char::from_u32(u32::from_str_radix(digits, 16).ok()?)
        });
        let escaped = Vec::from_iter(escapes.filter(|c| NONCHARACTERS.contains(c)));
        let mut absent = NONCHARACTERS.filter(|c| !escaped.contains(c) && !text.contains(*c));
        let stand_ins = Self {
            colon: absent.next()?,
            backslash: absent.next()?,
            mark: absent.next()?,
        };
        (!text.contains(IN_TAG)).then_some(stand_ins)
    }
}

/// The oddities by their offsets. Outside the context in which one is odd, it is ordinary text to
/// both parsers, so its stand-in does no harm.
fn find(text: &str) -> Vec<(usize, Oddity)> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(skipped) = bytes[at..]
        .iter()
        .position(|it| matches!(it, b':' | b'\\' | b'!' | 0xef))
    {
        at += skipped;
        let (before, rest) = bytes.split_at(at);
        at += 1;
        match rest {
            [b':', b',' | b'?' | b'[' | b']' | b'{' | b'}', ..] if ends_in_plain_text(before) => {
                found.push((before.len(), Oddity::ColonBeforeIndicator));
            }
            [b'\\', b'\\', ..] => at += 1,
            [b'\\', b'\'', ..] => found.push((before.len(), Oddity::EscapedApostrophe)),
            [0xef, 0xbb, 0xbf, ..] => found.push((before.len(), Oddity::ByteOrderMark)),
            [b'!', tag @ ..] if expects_token(before) => {
                let in_uri = |byte: &&u8| {
                    byte.is_ascii_alphanumeric() || b"-_;/?:@&=+$,.%!~*()[]".contains(*byte)
                };
                for &byte in tag.iter().take_while(in_uri) {
                    if let Some((_, letter)) = ENDS_OF_TAG.iter().find(|(end, _)| *end == byte) {
                        found.push((at, Oddity::EndOfTag(*letter)));
                    }
                    at += 1;
                }
            }
            _ => {}
        }
    }
    found
}

/// Whether a colon after this text would continue a plain scalar, and not start a value.
fn ends_in_plain_text(before: &[u8]) -> bool {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let name = before.iter().rev().take_while(|it| is_in_name(it)).count();
    if name > 0 {
        return !matches!(
            before[..before.len() - name],
            [.., b' ' | b'[' | b'{' | b',', b'*' | b'&']
        );
    }
    before
        .last()
        .is_some_and(|last| !b" \t\r\n\"'[]{},?".contains(last))
}

/// Whether, inside brackets, a token would start after this text.
fn expects_token(before: &[u8]) -> bool {
    let trimmed = before.trim_ascii_end();
    match trimmed {
        [.., b'[' | b'{' | b',' | b'?' | b']' | b'}'] => true,
        [.., b'"' | b'\''] | [.., b'"' | b'\'', b':'] => true,
        [.., b':'] => trimmed.len() < before.len(),
        _ => {
            let mut words = trimmed.rsplit(|byte| b" \t\n[{,".contains(byte));
            let follows_blank = trimmed.len() < before.len();
            follows_blank && matches!(words.next(), Some([b'&' | b'*' | b'!', ..]))
        }
    }
}
