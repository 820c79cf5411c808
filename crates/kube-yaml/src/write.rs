//! Writes YAML laid out as kubectl's: keys in natural order, dashes level with their key, and long
//! text folded.

use serde_json::{Map, Number, Value};

use crate::key_order::in_natural_order;
use crate::quoting::{Quotes, escape, fits_a_block, is_break, is_printable};
use crate::scalar::go_float_text;

/// Text is folded at the first single space past this column.
const WIDTH: usize = 80;
/// A longer key is introduced by `?`.
const LONGEST_KEY: usize = 128;

/// How much deeper each level is indented.
const STEP: usize = 2;

/// One document, with no `---` line. Reading it gives the same value.
pub fn to_string(value: &Value) -> String {
    let mut writer = Writer::default();
    // The later lines of a text are indented even at the top.
    let indent = if value.is_string() { STEP } else { 0 };
    writer.value(value, indent);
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
                self.string(key, Some(indent + STEP));
                self.line(indent);
                self.put(": ");
                self.value(&map[key], indent + STEP);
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
                    self.line(indent + STEP);
                    self.map(map, indent + STEP);
                }
                Value::Array(list) if !list.is_empty() => {
                    self.line(indent);
                    self.list(list, indent);
                }
                leaf => {
                    self.put(" ");
                    self.leaf(leaf, indent + STEP);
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
            self.value(item, indent + STEP);
        }
    }

    /// A value that starts on the current line, as after a dash.
    fn value(&mut self, value: &Value, indent: usize) {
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
        match indent {
            Some(indent) if fits_a_block(text) => self.block(text, indent),
            _ => self.folded(text, indent),
        }
    }

    /// Writes text as a `|` block.
    fn block(&mut self, text: &str, indent: usize) {
        self.put("|");
        if text.starts_with([' ', '\n']) {
            // A reader could not tell the indentation from the first line.
            self.put(&STEP.to_string());
        }
        // This says how many of the final line breaks belong to the text: none, all or one.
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

    /// Writes text in the quotes that it needs. With an `indent`, a long line is folded.
    fn folded(&mut self, text: &str, indent: Option<usize>) {
        let quotes = Quotes::needed_for(text);
        self.put(quotes.mark());
        for (at, c) in text.char_indices() {
            if let Some(indent) = indent
                && c == ' '
                && self.column > WIDTH
                && may_fold_between(&text[..at], &text[at + 1..], quotes)
            {
                self.line(indent);
                if text[at + 1..].starts_with(' ') {
                    // A reader would drop a space that starts a line.
                    self.put("\\");
                }
                continue;
            }
            match quotes {
                Quotes::Single if c == '\'' => self.put("''"),
                Quotes::Double if matches!(c, '"' | '\\') || !is_printable(c) => {
                    self.put(&escape(c))
                }
                _ => self.put(c.encode_utf8(&mut [0; 4])),
            }
        }
        self.put(quotes.mark());
    }
}

/// Whether a line break may stand for the space between these two parts of a text.
fn may_fold_between(before: &str, after: &str, quotes: Quotes) -> bool {
    if before.is_empty() || before.ends_with(' ') || after.is_empty() {
        return false;
    }
    // Only double quotes can keep a second space, by escaping it.
    quotes == Quotes::Double || !after.starts_with(' ')
}

/// Whole numbers in full, and others as Go's `%g` does.
fn number_text(number: &Number) -> String {
    let float = match number.as_f64() {
        Some(float) if number.is_f64() => float,
        _ => return number.to_string(),
    };
    let integers = i64::MIN as f64..u64::MAX as f64;
    if float.fract() == 0.0 && integers.contains(&float) {
        float.to_string()
    } else {
        go_float_text(float)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_layout_is_kubectl_s() {
        let value = json!({
            "b": [{"x": 1, "y": []}, [true, null]],
            "a10": "on",
            "a9": "a: b",
            "_": "one\ntwo\n",
            "c": 1e-7,
        });
        let expected = "_: |\n  one\n  two\na9: 'a: b'\na10: \"on\"\n\
                        b:\n- x: 1\n  \"y\": []\n- - true\n  - null\nc: 1e-07\n";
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
