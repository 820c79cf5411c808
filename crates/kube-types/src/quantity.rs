//! Resource quantities such as `500m` and `1.5Gi`, in exact arithmetic.

/// An amount is held as a whole number of billionths, the finest that Kubernetes keeps.
const NANO_EXPONENT: i32 = -9;
const NANOS_IN_ONE: i128 = 1_000_000_000;
const NANOS_IN_A_THOUSANDTH: u128 = 1_000_000;

/// Each is 1000 times the one before, from a billionth up.
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Each is 1024 times the one before, from one up.
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// The most digits for which Kubernetes' parser takes its fast path, which keeps the given text. A
/// binary suffix counts as three digits for each power of 1024.
const FAST_DECIMAL_DIGITS: usize = 18;
const FAST_BINARY_DIGITS: usize = 14;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Suffix {
    /// A power of ten, written as a letter.
    Decimal(i32),
    /// A power of ten, written as `e3`.
    Exponent(i32),
    /// A power of 1024.
    Binary(u32),
}

#[derive(Debug)]
pub struct Quantity<'a> {
    text: &'a str,
    /// The digits before the point, without leading zeros.
    whole: &'a str,
    /// The digits after the point.
    fraction: &'a str,
    suffix: Suffix,
    /// The amount, rounded away from zero as Kubernetes does.
    nanos: i128,
}

impl<'a> Quantity<'a> {
    /// `None` if the text is no quantity, or one beyond about 10^29.
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim();
        if text.is_empty() {
            return None;
        }
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let whole = whole.trim_start_matches('0');
        let (fraction, rest) = match rest.strip_prefix('.') {
            Some(rest) => split_digits(rest),
            None => ("", rest),
        };
        let suffix = parse_suffix(rest)?;
        let nanos = to_nanos(whole, fraction, suffix)?;
        Some(Self {
            text,
            whole,
            fraction,
            suffix,
            nanos: if text.starts_with('-') { -nanos } else { nanos },
        })
    }

    /// Whether `stored` is this amount, as given or rounded up to thousandths as the API server
    /// stores resources.
    pub fn is_stored_as(&self, stored: &Quantity<'_>) -> bool {
        let rounded = self
            .nanos
            .unsigned_abs()
            .next_multiple_of(NANOS_IN_A_THOUSANDTH);
        stored.nanos == self.nanos
            || (stored.nanos.signum() == self.nanos.signum()
                && stored.nanos.unsigned_abs() == rounded)
    }

    /// The text that Kubernetes writes back for this quantity.
    pub fn canonical(&self) -> String {
        if self.nanos == 0 {
            return "0".to_owned();
        }
        if self.is_kept_as_given() {
            return self.text.to_owned();
        }
        let is_whole = self.nanos % NANOS_IN_ONE == 0;
        match self.suffix {
            Suffix::Binary(_) if is_whole && self.nanos.abs() >= 1024 * NANOS_IN_ONE => {
                let (amount, power) = reduce(self.nanos / NANOS_IN_ONE, 1024, BINARY.len());
                format!("{amount}{}", BINARY[power])
            }
            Suffix::Exponent(_) => {
                let (amount, power) = reduce(self.nanos, 1000, usize::MAX);
                match decimal_exponent(power) {
                    0 => amount.to_string(),
                    exponent => format!("{amount}e{exponent}"),
                }
            }
            Suffix::Binary(_) | Suffix::Decimal(_) => {
                let (amount, power) = reduce(self.nanos, 1000, DECIMAL.len());
                format!("{amount}{}", DECIMAL[power])
            }
        }
    }

    /// Kubernetes keeps the text as given when a quick look suggests that it is canonical, even if,
    /// like `1.250` or `+1`, it is not.
    fn is_kept_as_given(&self) -> bool {
        let digits = format!("{}{}", self.whole, self.fraction);
        match self.suffix {
            Suffix::Binary(power) => {
                let length = self.whole.len() + 3 * power as usize;
                let short = self.fraction.is_empty() && length <= FAST_BINARY_DIGITS;
                short && digits.parse::<u64>().is_ok_and(|amount| amount % 8 != 0)
            }
            Suffix::Decimal(exponent) | Suffix::Exponent(exponent) => {
                let scale = i64::from(exponent) - self.fraction.len() as i64;
                let plain = !self.whole.is_empty()
                    && digits.len() <= FAST_DECIMAL_DIGITS
                    && !digits.ends_with("000");
                plain && scale >= i64::from(NANO_EXPONENT) && scale % 3 == 0
            }
        }
    }
}

/// The amount that these digits and this suffix stand for, rounded up. `None` if it is too large.
fn to_nanos(whole: &str, fraction: &str, suffix: Suffix) -> Option<i128> {
    let digits: i128 = format!("0{whole}{fraction}").parse().ok()?;
    let shift = -i64::from(NANO_EXPONENT) - i64::try_from(fraction.len()).ok()?;
    match suffix {
        Suffix::Decimal(exponent) | Suffix::Exponent(exponent) => {
            times_power_of_ten(digits, shift + i64::from(exponent))
        }
        Suffix::Binary(power) => {
            let nanos = times_power_of_ten(digits.checked_mul(1024_i128.pow(power))?, shift)?;
            // Kubernetes caps a binary quantity.
            Some(nanos.min(i128::from(i64::MAX) * NANOS_IN_ONE))
        }
    }
}

/// Rounds up. `None` on overflow.
fn times_power_of_ten(amount: i128, exponent: i64) -> Option<i128> {
    let factor = u32::try_from(exponent.unsigned_abs())
        .ok()
        .and_then(|exponent| 10_i128.checked_pow(exponent));
    if exponent >= 0 {
        return amount.checked_mul(factor?);
    }
    match factor {
        Some(divisor) if amount % divisor == 0 => Some(amount / divisor),
        Some(divisor) => Some(amount / divisor + 1),
        // The divisor is larger than any amount.
        None => Some(amount.signum()),
    }
}

/// The power of ten of the suffix at this position in [`DECIMAL`].
fn decimal_exponent(position: usize) -> i32 {
    NANO_EXPONENT + 3 * position as i32
}

/// The digits at the start of the text, and the rest.
fn split_digits(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_digit());
    text.split_at(end.unwrap_or(text.len()))
}

fn parse_suffix(text: &str) -> Option<Suffix> {
    if let Some(position) = DECIMAL.iter().position(|suffix| *suffix == text) {
        return Some(Suffix::Decimal(decimal_exponent(position)));
    }
    if let Some(position) = BINARY.iter().position(|suffix| *suffix == text) {
        return Some(Suffix::Binary(position as u32));
    }
    text.strip_prefix(['e', 'E'])?
        .parse()
        .ok()
        .map(Suffix::Exponent)
}

/// Divides a non-zero amount by `base` as often as it goes, and fewer than `limit` times.
fn reduce(mut amount: i128, base: i128, limit: usize) -> (i128, usize) {
    let mut power = 0;
    while amount % base == 0 && power + 1 < limit {
        amount /= base;
        power += 1;
    }
    (amount, power)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn canonical_forms() {
        for (text, canonical) in [
            ("0.5", "500m"),
            ("1000m", "1"),
            ("1024Mi", "1Gi"),
            ("1.5Gi", "1536Mi"),
            ("0.125Gi", "128Mi"),
            ("1e2", "100"),
            ("12e6", "12e6"),
            ("1000", "1k"),
            ("1000M", "1G"),
            ("8589934592", "8589934592"),
            ("0.5Ki", "512"),
            ("1.1Ki", "1126400m"),
            ("0.0000000001", "1n"),
            ("1e-99999", "1e-9"),
            ("-1.5", "-1500m"),
            ("1.250", "1.250"),
            ("0Gi", "0"),
            (" 2 ", "2"),
            ("100Ei", "9223372036854775807"),
        ] {
            assert_eq!(
                Quantity::parse(text).unwrap().canonical(),
                canonical,
                "{text}"
            );
        }
    }

    #[test]
    fn other_text_is_no_quantity() {
        for text in [
            "",
            "1GB",
            "1 Gi",
            "1K",
            "one",
            "1.2.3",
            "1e",
            "1e99999999999",
            "1e400",
            "½",
        ] {
            assert!(Quantity::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn amounts_compare_across_notations_and_the_server_s_rounding() {
        let same = |a, b| {
            Quantity::parse(a)
                .unwrap()
                .is_stored_as(&Quantity::parse(b).unwrap())
        };
        assert!(same("1Gi", "1073741824") && same("100u", "1m") && same("1e3", "1k"));
        assert!(!same("1Gi", "1G") && !same("1m", "100u") && !same("1", "-1"));
    }

    #[test]
    fn the_canonical_form_keeps_the_amount_and_no_text_panics() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pieces = [
            "0",
            "1",
            "5",
            "24",
            "000",
            "999999999",
            ".",
            "-",
            "e",
            "E",
            "m",
            "n",
            "k",
            "Ki",
            "Ei",
            "é",
        ];
        let mut parsed = 0;
        for _ in 0..20_000 {
            let text: String = (0..rng.usize(1..7))
                .map(|_| rng.choice(pieces).unwrap())
                .collect();
            if let Some(quantity) = Quantity::parse(&text) {
                assert_eq!(
                    Quantity::parse(&quantity.canonical()).unwrap().nanos,
                    quantity.nanos,
                    "{text}"
                );
                parsed += 1;
            }
        }
        assert!(parsed > 2000);
    }
}
