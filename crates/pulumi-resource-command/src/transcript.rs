//! Collects what a command prints, and shows it line by line.

use pulumi_provider::prelude::*;

use crate::common::{Printed, Text};
use crate::secrecy::Secrecy;

/// Both streams must fit in one message to the engine.
const MOST_OUTPUT: usize = 256 << 20;
/// How much of the output an error quotes.
const MOST_QUOTED: usize = 64 << 10;
/// Twice that is kept, so that a secret which starts before the quote is still recognised.
const LEAST_KEPT: usize = 2 * MOST_QUOTED;
/// A longer line is data, and not for a person to read.
const LONGEST_SHOWN: usize = 8 << 10;

#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Which streams are shown to the user while a command runs, and quoted if it fails.
#[derive(Clone, Copy)]
pub enum Shown {
    Both,
    Stdout,
    Stderr,
    Neither,
}

/// What a command has printed on one stream.
#[derive(Default)]
struct Captured {
    text: String,
    /// The last bytes, if they may be only the start of a letter.
    undecoded: Vec<u8>,
    is_shown: bool,
    /// Where the first line that is not yet passed on starts.
    passed_to: usize,
}

impl Captured {
    fn decode(&mut self, bytes: &[u8]) {
        self.undecoded.extend_from_slice(bytes);
        let whole = whole_letters(&self.undecoded);
        self.text += &*String::from_utf8_lossy(&self.undecoded[..whole]);
        self.undecoded.drain(..whole);
    }

    /// Only whole lines are passed on, so that no secret is split.
    fn pass_on(&mut self, end: usize, cx: &Context, quote: &mut Quote) {
        let lines = &self.text[self.passed_to..end];
        self.passed_to = end;
        if self.is_shown {
            quote.push(lines);
            for line in lines.lines() {
                match line.len() {
                    0..=LONGEST_SHOWN => cx.status(line),
                    length => cx.status(format!("[a line of {length} bytes]")),
                }
            }
        }
    }

    fn is_withheld(&self) -> bool {
        !self.is_shown && !self.text.is_empty()
    }

    fn into_text(mut self, is_secret: bool) -> Text {
        if self.text.ends_with('\n') {
            self.text.pop();
        }
        Text {
            value: self.text,
            is_secret,
        }
    }
}

/// How many of `bytes` can be decoded without knowing what follows.
fn whole_letters(bytes: &[u8]) -> usize {
    let starts_long_letter = |byte: &u8| *byte >= 0xc0;
    let last_three = bytes.iter().rev().take(3);
    let mut not_ascii = last_three.take_while(|byte| !byte.is_ascii());
    match not_ascii.position(starts_long_letter) {
        Some(from_end) => bytes.len() - from_end - 1,
        None => bytes.len(),
    }
}

/// The end of the output, with the lines of both streams in the order in which they came.
#[derive(Default)]
struct Quote {
    kept: String,
    dropped: usize,
}

impl Quote {
    fn push(&mut self, lines: &str) {
        let start = start_of_last(lines, LEAST_KEPT);
        if start > 0 {
            self.dropped += self.kept.len() + start;
            self.kept.clear();
        }
        self.kept += &lines[start..];
        if self.kept.len() > 2 * LEAST_KEPT {
            let start = start_of_last(&self.kept, LEAST_KEPT);
            self.dropped += start;
            self.kept.drain(..start);
        }
    }

    fn masked(&self, cx: &Context) -> String {
        // Masked first, since a secret that has been cut is no longer recognised.
        let said = cx.redact(&self.kept);
        let mut cut = start_of_last(&said, MOST_QUOTED);
        if self.dropped > 0 {
            cut = cut.max(said.floor_char_boundary(LEAST_KEPT - MOST_QUOTED));
        }
        match self.dropped + cut {
            0 => said,
            left_out => format!("[{left_out} bytes left out]\n{}", &said[cut..]),
        }
    }
}

/// Where the last `length` bytes of `text` start.
fn start_of_last(text: &str, length: usize) -> usize {
    text.ceil_char_boundary(text.len().saturating_sub(length))
}

pub struct Transcript<'a> {
    cx: &'a Context,
    command: &'a Text,
    secrecy: Secrecy,
    stdout: Captured,
    stderr: Captured,
    quote: Quote,
}

impl<'a> Transcript<'a> {
    /// Output that may hold a secret is in logs and errors only as far as `logging` asks for it.
    pub fn new(
        cx: &'a Context,
        command: &'a Text,
        logging: Option<Shown>,
        secrecy: Secrecy,
    ) -> Self {
        if command.is_secret {
            // A program that puts a password into a command makes all of it secret, so any word may
            // be the one.
            for word in command.value.split(ends_shell_word) {
                cx.hide(word);
            }
        }
        let usual = if secrecy == Secrecy::None {
            Shown::Both
        } else {
            Shown::Neither
        };
        let shown = logging.unwrap_or(usual);
        let captured = |is_shown| Captured {
            is_shown,
            ..Captured::default()
        };
        Self {
            cx,
            command,
            secrecy,
            stdout: captured(matches!(shown, Shown::Both | Shown::Stdout)),
            stderr: captured(matches!(shown, Shown::Both | Shown::Stderr)),
            quote: Quote::default(),
        }
    }

    /// Adds output, and shows the lines that it completes.
    pub fn push(&mut self, stream: Stream, bytes: &[u8]) -> Result<()> {
        if self.stdout.text.len() + self.stderr.text.len() + bytes.len() > MOST_OUTPUT {
            return Err(Error::new(
                "it printed over 256 MiB, which is the limit; send its output to a file",
            ));
        }
        let captured = match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        };
        let start = captured.text.len();
        captured.decode(bytes);
        if let Some(newline) = captured.text[start..].rfind('\n') {
            captured.pass_on(start + newline + 1, self.cx, &mut self.quote);
        }
        Ok(())
    }

    /// What was printed, or else how the command ended and what it had said.
    pub fn finish(mut self, outcome: Result<()>) -> Result<Printed> {
        for captured in [&mut self.stdout, &mut self.stderr] {
            captured.text += &*String::from_utf8_lossy(&captured.undecoded);
            captured.pass_on(captured.text.len(), self.cx, &mut self.quote);
        }
        if let Err(ending) = outcome {
            return Err(self.failure(&ending));
        }
        let is_secret = self.secrecy == Secrecy::Known;
        Ok(Printed {
            stdout: self.stdout.into_text(is_secret),
            stderr: self.stderr.into_text(is_secret),
        })
    }

    fn failure(&self, ending: &Error) -> Error {
        let command = if self.command.is_secret || self.secrecy == Secrecy::Possible {
            "the command".to_owned()
        } else {
            // Masked first, since a secret that has been escaped is no longer recognised.
            format!("{:?}", self.cx.redact(&self.command.value))
        };
        let note = if self.stdout.is_withheld() || self.stderr.is_withheld() {
            "[output left out, as it may hold a secret; to see it, set logging to stdoutAndStderr]\n"
        } else {
            ""
        };
        let said = self.quote.masked(self.cx);
        Error::new(format!("{ending}: running {command}:\n{note}{said}"))
    }
}

fn ends_shell_word(letter: char) -> bool {
    letter.is_whitespace() || "\"'`;|&<>()=".contains(letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_of(transcript: Transcript<'_>) -> String {
        let outcome = transcript.finish(Err(Error::new("exit status 1")));
        outcome.err().unwrap().to_string()
    }

    #[test]
    fn a_secret_split_between_reads_is_still_masked() {
        let cx = Context::detached();
        cx.hide("swordfish");
        let command = Text::default();
        let mut transcript = Transcript::new(&cx, &command, None, Secrecy::None);
        for (stream, text) in [
            (Stream::Stdout, "a\nswor"),
            (Stream::Stderr, "e\n\n"),
            (Stream::Stdout, "dfish\nz"),
        ] {
            transcript.push(stream, text.as_bytes()).unwrap();
        }
        assert_eq!(
            error_of(transcript),
            "exit status 1: running \"\":\na\ne\n\n[secret]\nz"
        );
        let logged: Vec<_> = cx.logs().into_iter().map(|log| log.message).collect();
        assert_eq!(logged, ["a", "e", "", "[secret]", "z"]);
    }

    #[test]
    fn the_text_does_not_depend_on_how_the_bytes_arrive() {
        let cx = Context::detached();
        let command = Text::default();
        let mut rng = fastrand::Rng::with_seed(1);
        let alphabet = "a\né€😀".as_bytes();
        for _ in 0..2000 {
            let mut bytes = alphabet.repeat(3);
            let spoilt = rng.usize(..bytes.len());
            bytes[spoilt] = rng.u8(0x80..);
            bytes.truncate(rng.usize(..bytes.len()));
            let mut transcript =
                Transcript::new(&cx, &command, Some(Shown::Neither), Secrecy::None);
            for piece in bytes.chunks(rng.usize(1..6)) {
                transcript.push(Stream::Stdout, piece).unwrap();
            }
            let expected = String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(&bytes));
            assert_eq!(transcript.finish(Ok(())).unwrap().stdout.value, expected);
        }
    }

    #[test]
    fn an_error_quotes_the_end_of_long_output() {
        let cx = Context::detached();
        let command = Text::default();
        let mut transcript = Transcript::new(&cx, &command, None, Secrecy::None);
        let line = format!("{}!", "é".repeat(MOST_QUOTED));
        transcript.push(Stream::Stderr, line.as_bytes()).unwrap();
        let error = error_of(transcript);
        assert!(error.starts_with("exit status 1: running \"\":\n[65538 bytes left out]\né"));
        assert!(error.ends_with('!'));
        assert_eq!(cx.logs()[0].message, "[a line of 131073 bytes]");
    }

    #[test]
    fn no_part_of_a_secret_survives_the_cut() {
        let cx = Context::detached();
        let secret = format!("<{}>", "x".repeat(998));
        cx.hide(&secret);
        let command = Text::default();
        let mut transcript = Transcript::new(&cx, &command, None, Secrecy::None);
        for _ in 0..300 {
            let line = format!("{secret}\n");
            transcript.push(Stream::Stdout, line.as_bytes()).unwrap();
        }
        let error = error_of(transcript);
        assert!(error.contains("bytes left out") && !error.contains("xx"));
    }
}
