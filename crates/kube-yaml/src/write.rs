//! Writes YAML laid out as kubectl's: keys in natural order, dashes level with their key, and long text folded.

use std::cmp::Ordering;

use serde_json::{Map, Number, Value};

use crate::scalar::Scalar;

/// Text is folded at the first single space past this column.
const WIDTH: usize = 80;
/// A longer key is introduced by `?`.
const LONGEST_KEY: usize = 128;

/// One document, with no `---` line. Reading it gives the same value.
pub fn to_string(value: &Value) -> String {
    let mut writer = Writer::default();
    writer.after_mark(value, if value.is_string() { 2 } else { 0 });
    writer.line(0);
    writer.text
}

#[derive(Default)]
struct Writer {
    text: String,
    column: usize,
}

impl Writer {
    fn put(&mut self, text: &str) {
        self.text.push_str(text);
        self.column += text.chars().count();
    }

    fn line_break(&mut self) {
        self.text.push('\n');
        self.column = 0;
    }

    /// Starts a line, unless a block of text has just done so.
    fn line(&mut self, indent: usize) {
        if self.column > 0 {
            self.line_break();
        }
        self.put(&" ".repeat(indent));
    }

    fn map(&mut self, map: &Map<String, Value>, indent: usize) {
        for (position, key) in in_natural_order(map).into_iter().enumerate() {
            if position > 0 {
                self.line(indent);
            }
            if key.len() > LONGEST_KEY || key.contains(is_break) {
                self.put("? ");
                self.string(key, Some(indent + 2));
                self.line(indent);
                self.put(": ");
                self.after_mark(&map[key], indent + 2);
                continue;
            }
            // Unquoted, this key would merge its value into the map.
            if key == "<<" {
                self.put("\"<<\"")
            } else {
                self.string(key, None)
            }
            self.put(":");
            match &map[key] {
                Value::Object(map) if !map.is_empty() => {
                    self.line(indent + 2);
                    self.map(map, indent + 2);
                }
                Value::Array(list) if !list.is_empty() => {
                    self.line(indent);
                    self.list(list, indent);
                }
                leaf => {
                    self.put(" ");
                    self.leaf(leaf, indent + 2);
                }
            }
        }
    }

    fn list(&mut self, list: &[Value], indent: usize) {
        for (position, item) in list.iter().enumerate() {
            if position > 0 {
                self.line(indent);
            }
            self.put("- ");
            self.after_mark(item, indent + 2);
        }
    }

    /// A value that starts on the current line, as after a dash.
    fn after_mark(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Object(map) if !map.is_empty() => self.map(map, indent),
            Value::Array(list) if !list.is_empty() => self.list(list, indent),
            leaf => self.leaf(leaf, indent),
        }
    }

    fn leaf(&mut self, value: &Value, indent: usize) {
        match value {
            Value::String(text) => self.string(text, Some(indent)),
            Value::Number(number) => self.put(&number_text(number)),
            other => self.put(&other.to_string()),
        }
    }

    /// With no `indent`, the text must stay on its line.
    fn string(&mut self, text: &str, indent: Option<usize>) {
        let needs_escapes = text.contains(|c| c != '\n' && !is_printable(c));
        match indent {
            Some(indent)
                if text.contains('\n')
                    && !needs_escapes
                    && !text.contains(" \n")
                    && !text.ends_with(' ') =>
            {
                self.block(text, indent);
            }
            _ if needs_escapes || text.contains('\n') || reads_as_another_type(text) => {
                self.folded(text, "\"", indent)
            }
            _ if has_syntax(text) => self.folded(text, "'", indent),
            _ => self.folded(text, "", indent),
        }
    }

    fn block(&mut self, text: &str, indent: usize) {
        self.put(if text.starts_with([' ', '\n']) {
            "|2"
        } else {
            "|"
        });
        self.put(match text.strip_suffix('\n') {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
            Some(_) => "",
        });
        for line in text.split('\n') {
            self.line_break();
            if !line.is_empty() {
                self.line(indent);
                self.put(line);
            }
        }
    }

    fn folded(&mut self, text: &str, quote: &str, indent: Option<usize>) {
        self.put(quote);
        for (at, c) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
            let may_fold =
                c == ' ' && !before.is_empty() && !before.ends_with(' ') && !after.is_empty();
            match indent {
                Some(indent)
                    if may_fold
                        && self.column > WIDTH
                        && (quote == "\"" || !after.starts_with(' ')) =>
                {
                    self.line(indent);
                    self.put(if after.starts_with(' ') { "\\" } else { "" });
                }
                _ if quote == "'" && c == '\'' => self.put("''"),
                _ if quote == "\"" && (matches!(c, '"' | '\\') || !is_printable(c)) => {
                    self.put(&escape(c))
                }
                _ => self.put(c.encode_utf8(&mut [0; 4])),
            }
        }
        self.put(quote);
    }
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(c: char) -> bool {
    matches!(c, ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}' && !is_break(c)
}

fn escape(c: char) -> String {
    let named = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}"
        .chars()
        .zip("0abtnvfre\"\\NLP".chars());
    match (named.into_iter().find(|(raw, _)| *raw == c), u32::from(c)) {
        (Some((_, name)), _) => format!("\\{name}"),
        (None, code @ ..=0xff) => format!("\\x{code:02X}"),
        (None, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (None, code) => format!("\\U{code:08X}"),
    }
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
    !matches!(Scalar::plain(text), Scalar::Text(_))
        || is_sexagesimal(text)
        || is_timestamp(text).is_some()
}

fn is_sexagesimal(text: &str) -> bool {
    let digits = |part: &str| {
        part.bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'_')
    };
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let Some((first, rest)) = whole.split_once(':') else {
        return false;
    };
    first.starts_with(|c: char| c.is_ascii_digit())
        && digits(first)
        && digits(fraction)
        && rest.split(':').all(|part| field(part, 59).is_some())
}

/// A number of one or two digits, up to `most`.
fn field(text: &str, most: u32) -> Option<u32> {
    let is_short = text.len() <= 2 && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse()
        .ok()
        .filter(|number| is_short && *number <= most)
}

fn is_timestamp(text: &str) -> Option<()> {
    let (date, time) = text.split_at(text.find(['T', 't', ' ']).unwrap_or(text.len()));
    let (year, month_and_day) = date.split_once('-').filter(|(year, _)| year.len() == 4)?;
    let year = field(year.get(..2)?, 99)? * 100 + field(year.get(2..)?, 99)?;
    let (month, day) = month_and_day.split_once('-')?;
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let lengths = [
        0,
        31,
        28 + u32::from(is_leap),
        31,
        30,
        31,
        30,
        31,
        31,
        30,
        31,
        30,
        31,
    ];
    field(day, lengths[field(month, 12)? as usize]).filter(|day| *day > 0)?;
    let clock = match time.split_at_checked(1) {
        None => return Some(()),
        Some((" ", clock)) => clock.trim_start_matches(' '),
        Some((_, zoned)) => zoned.strip_suffix('Z').or_else(|| {
            let (clock, zone) = zoned
                .rsplit_once(['+', '-'])
                .filter(|(_, zone)| zone.len() == 5)?;
            let (hours, minutes) = zone.split_once(':')?;
            field(hours, 24).and(field(minutes, 60)).map(|_| clock)
        })?,
    };
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
    let [hour, minute, second] = clock.split(':').collect::<Vec<_>>()[..] else {
        return None;
    };
    field(hour, 23)
        .and(field(minute, 59))
        .and(field(second, 59))?;
    (!fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit())).then_some(())
}

/// Whole numbers in full, and others as Go's `%g` does.
fn number_text(number: &Number) -> String {
    let Some(float) = number.as_f64().filter(|_| number.is_f64()) else {
        return number.to_string();
    };
    let scientific = format!("{float:e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let exponent: i32 = exponent.parse().unwrap_or_default();
    if (-4..6).contains(&exponent)
        || (float.fract() == 0.0 && (-(2_f64.powi(63))..2_f64.powi(64)).contains(&float))
    {
        return float.to_string();
    }
    format!("{mantissa}e{exponent:+03}")
}

/// The order is not quite transitive, which the standard sort may answer with a panic.
fn in_natural_order(map: &Map<String, Value>) -> Vec<&String> {
    let mut keys: Vec<&String> = Vec::with_capacity(map.len());
    for key in map.keys() {
        keys.insert(
            keys.partition_point(|earlier| natural(earlier, key).is_le()),
            key,
        );
    }
    keys
}

/// Letters sort after everything else, and runs of digits by their value.
fn natural(a: &str, b: &str) -> Ordering {
    let Some(((at, x), y)) = a.char_indices().zip(b.chars()).find(|((_, x), y)| x != y) else {
        return a.len().cmp(&b.len());
    };
    let continues_number = a[..at]
        .bytes()
        .rev()
        .take_while(u8::is_ascii_digit)
        .any(|digit| digit != b'0');
    let rank = |text: &str, c: char| {
        let run = text[at..].bytes().take_while(u8::is_ascii_digit);
        let add = |value: u64, digit: u8| {
            value
                .saturating_mul(10)
                .saturating_add(u64::from(digit - b'0'))
        };
        (
            c.is_alphabetic(),
            run.clone().fold(u64::from(continues_number), add),
            run.count(),
            c,
        )
    };
    rank(a, x).cmp(&rank(b, y))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_layout_is_kubectl_s() {
        let value = json!({"b": [{"x": 1, "y": []}, [true, null]], "a10": "on", "a9": "a: b", "_": "one\ntwo\n", "c": 1e-7});
        let expected = "_: |\n  one\n  two\na9: 'a: b'\na10: \"on\"\nb:\n- x: 1\n  \"y\": []\n- - true\n  - null\nc: 1e-07\n";
        assert_eq!(to_string(&value), expected);
    }

    fn text(rng: &mut fastrand::Rng) -> String {
        let pieces = [
            " ",
            "  ",
            "\n",
            "\t",
            "\r",
            ":",
            "#",
            "'",
            "\"",
            "\\",
            "-",
            "---",
            "<<",
            "on",
            "~",
            "0",
            "1e3",
            ".5",
            "é",
            "😀",
            "\u{85}",
            "\u{2028}",
            "\u{feff}",
            "\0",
            "2001-02-03",
            "[",
            "?",
            "some words that take up room ",
        ];
        let most = if rng.bool() { 3 } else { 60 };
        let pieces = &pieces[if rng.bool() { 0 } else { 5 }..];
        (0..rng.usize(0..most))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect()
    }

    fn value(rng: &mut fastrand::Rng, depth: u32) -> Value {
        match rng.u32(..if depth == 0 { 3 } else { 5 }) {
            0 => json!(f64::from(rng.i32(..)) + 0.25),
            1 | 2 => text(rng).into(),
            3 => (0..rng.usize(..3)).map(|_| value(rng, depth - 1)).collect(),
            _ => (0..rng.usize(..3))
                .map(|_| (text(rng), value(rng, depth - 1)))
                .collect(),
        }
    }

    #[test]
    fn what_is_written_reads_back_the_same() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..3000 {
            let value = json!({"key": value(&mut rng, 3)});
            let written = to_string(&value);
            assert_eq!(crate::document(&written).as_ref(), Ok(&value), "{written}");
        }
    }
}
