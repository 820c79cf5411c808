//! How a text must be written to read back as the same text.

use crate::scalar::Scalar;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quotes {
    None,
    Single,
    Double,
}

impl Quotes {
    pub fn needed_for(text: &str) -> Self {
        if !text.chars().all(is_printable) || reads_as_another_type(text) {
            Quotes::Double
        } else if has_syntax(text) {
            Quotes::Single
        } else {
            Quotes::None
        }
    }

    pub fn mark(self) -> &'static str {
        match self {
            Quotes::None => "",
            Quotes::Single => "'",
            Quotes::Double => "\"",
        }
    }
}

/// Whether the text has several lines, none of which needs an escape or ends in a space.
pub(crate) fn fits_a_block(text: &str) -> bool {
    text.contains('\n')
        && text.chars().all(|c| c == '\n' || is_printable(c))
        && !text.contains(" \n")
        && !text.ends_with(' ')
}

pub(crate) fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Whether the character can stand for itself within a line.
pub(crate) fn is_printable(c: char) -> bool {
    matches!(c, ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}' && !is_break(c)
}

/// The character as it is written between double quotes.
pub(crate) fn escape(c: char) -> String {
    let name = match c {
        '\0' => '0',
        '\x07' => 'a',
        '\x08' => 'b',
        '\t' => 't',
        '\n' => 'n',
        '\x0b' => 'v',
        '\x0c' => 'f',
        '\r' => 'r',
        '\x1b' => 'e',
        '"' | '\\' => c,
        '\u{85}' => 'N',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        ..='\u{ff}' => return format!("\\x{:02X}", u32::from(c)),
        '\u{100}'..='\u{ffff}' => return format!("\\u{:04X}", u32::from(c)),
        _ => return format!("\\U{:08X}", u32::from(c)),
    };
    format!("\\{name}")
}

/// Whether YAML would take part of this line, unquoted, for its own punctuation.
fn has_syntax(text: &str) -> bool {
    text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["---", "...", "- ", "? "]
            .iter()
            .any(|start| text.starts_with(start))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
}

/// Kubernetes reads dates and `1:30` as text, but other readers of YAML 1.1 do not.
fn reads_as_another_type(text: &str) -> bool {
    !matches!(Scalar::plain(text), Scalar::Text(_)) || is_base_60(text) || is_timestamp(text)
}

/// Such as `1:30`, which is 90.
fn is_base_60(text: &str) -> bool {
    let is_digits = |part: &str| {
        part.bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'_')
    };
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let Some((first, rest)) = whole.split_once(':') else {
        return false;
    };
    first.starts_with(|c: char| c.is_ascii_digit())
        && is_digits(first)
        && is_digits(fraction)
        && rest.split(':').all(|part| is_at_most(part, 59))
}

/// A date, alone or with a time. A time has a zone after `T`, and none after a space.
fn is_timestamp(text: &str) -> bool {
    let Some(separator) = text.find(['T', 't', ' ']) else {
        return is_date(text);
    };
    if !is_date(&text[..separator]) {
        return false;
    }
    let time = &text[separator + 1..];
    if text[separator..].starts_with(' ') {
        is_clock(time.trim_start_matches(' '))
    } else {
        strip_zone(time).is_some_and(is_clock)
    }
}

/// Such as `2001-02-03` or `2001-2-3`.
fn is_date(text: &str) -> bool {
    let Some((year, month, day)) = split_in_three(text, '-') else {
        return false;
    };
    if year.len() != 4 {
        return false;
    }
    match (number(year), short_number(month), short_number(day)) {
        (Some(year), Some(month @ 1..=12), Some(day)) => (1..=days_in(year, month)).contains(&day),
        _ => false,
    }
}

fn days_in(year: u32, month: u32) -> u32 {
    let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    match month {
        2 if is_leap => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// What comes before a final `Z`, or an offset such as `+02:00`.
fn strip_zone(time: &str) -> Option<&str> {
    if let Some(clock) = time.strip_suffix('Z') {
        return Some(clock);
    }
    let (clock, offset) = time.rsplit_once(['+', '-'])?;
    let (hours, minutes) = offset.split_once(':')?;
    let is_offset =
        offset.len() == "02:00".len() && is_at_most(hours, 24) && is_at_most(minutes, 60);
    is_offset.then_some(clock)
}

/// Such as `4:05:06` or `04:05:06.7`.
fn is_clock(text: &str) -> bool {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
    let Some((hour, minute, second)) = split_in_three(whole, ':') else {
        return false;
    };
    is_at_most(hour, 23) && is_at_most(minute, 59) && is_at_most(second, 59) && is_number(fraction)
}

fn split_in_three(text: &str, separator: char) -> Option<(&str, &str, &str)> {
    let (first, rest) = text.split_once(separator)?;
    let (second, third) = rest.split_once(separator)?;
    Some((first, second, third))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(text: &str) -> Option<u32> {
    if is_number(text) {
        text.parse().ok()
    } else {
        None
    }
}

/// A number of one or two digits.
fn short_number(text: &str) -> Option<u32> {
    if text.len() <= 2 { number(text) } else { None }
}

/// Whether this is a number of one or two digits, up to `most`.
fn is_at_most(text: &str, most: u32) -> bool {
    short_number(text).is_some_and(|number| number <= most)
}
