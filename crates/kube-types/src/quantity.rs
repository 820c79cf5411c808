//! Resource quantities such as `500m` and `1.5Gi`, in exact arithmetic.

const NANO: i128 = 1_000_000_000;
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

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
    /// The digits before the point, without leading zeros, and those after it.
    whole: &'a str,
    fraction: &'a str,
    suffix: Suffix,
    /// The amount, rounded away from zero as Kubernetes does.
    nanos: i128,
}

impl<'a> Quantity<'a> {
    /// `None` if the text is no quantity, or one beyond about 10^29.
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = Some(text.trim()).filter(|text| !text.is_empty())?;
        let (whole, rest) = digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), digits);
        let (whole, suffix) = (whole.trim_start_matches('0'), parse_suffix(rest)?);

        let mantissa: i128 = format!("0{whole}{fraction}").parse().ok()?;
        let (mantissa, exponent) = match suffix {
            Suffix::Decimal(exponent) | Suffix::Exponent(exponent) => (mantissa, exponent),
            Suffix::Binary(power) => (mantissa.checked_mul(1024_i128.pow(power))?, 0),
        };
        let shift = i64::from(exponent) + 9 - i64::try_from(fraction.len()).ok()?;
        let factor = u32::try_from(shift.unsigned_abs())
            .ok()
            .and_then(|shift| 10_i128.checked_pow(shift));
        let mut nanos = match factor {
            Some(factor) if shift < 0 => mantissa / factor + i128::from(mantissa % factor != 0),
            None if shift < 0 => mantissa.signum(),
            factor => mantissa.checked_mul(factor?)?,
        };
        if matches!(suffix, Suffix::Binary(_)) {
            nanos = nanos.min(i128::from(i64::MAX) * NANO);
        }
        Some(Self {
            text,
            whole,
            fraction,
            suffix,
            nanos: if text.starts_with('-') { -nanos } else { nanos },
        })
    }

    /// Whether `stored` is this amount, as given or rounded up to thousandths as the API server stores resources.
    pub fn is_stored_as(&self, stored: &Quantity<'_>) -> bool {
        let rounded = self.nanos.unsigned_abs().next_multiple_of(1_000_000);
        stored.nanos == self.nanos
            || (stored.nanos.signum() == self.nanos.signum()
                && stored.nanos.unsigned_abs() == rounded)
    }

    /// The text that Kubernetes writes back for this quantity.
    pub fn canonical(&self) -> String {
        if self.nanos == 0 {
            return "0".to_owned();
        }
        if self.is_echoed() {
            return self.text.to_owned();
        }
        if matches!(self.suffix, Suffix::Binary(_))
            && self.nanos % NANO == 0
            && self.nanos.abs() >= 1024 * NANO
        {
            let (amount, power) = reduce(self.nanos / NANO, 1024, BINARY.len());
            return format!("{amount}{}", BINARY[power]);
        }
        if matches!(self.suffix, Suffix::Exponent(_)) {
            return match reduce(self.nanos, 1000, usize::MAX) {
                (amount, 3) => amount.to_string(),
                (amount, power) => format!("{amount}e{}", 3 * power as i32 - 9),
            };
        }
        let (amount, power) = reduce(self.nanos, 1000, DECIMAL.len());
        format!("{amount}{}", DECIMAL[power])
    }

    /// Kubernetes keeps the text as given when a quick look suggests that it is canonical, even if, like `1.250`
    /// or `+1`, it is not.
    fn is_echoed(&self) -> bool {
        let digits = format!("{}{}", self.whole, self.fraction);
        match self.suffix {
            Suffix::Binary(power) => {
                let short = self.fraction.is_empty() && self.whole.len() + 3 * power as usize <= 14;
                short && digits.parse::<u64>().is_ok_and(|amount| amount % 8 != 0)
            }
            Suffix::Decimal(exponent) | Suffix::Exponent(exponent) => {
                let scale = i64::from(exponent) - self.fraction.len() as i64;
                let plain =
                    !self.whole.is_empty() && digits.len() <= 18 && !digits.ends_with("000");
                plain && scale >= -9 && scale % 3 == 0
            }
        }
    }
}

fn digits(text: &str) -> (&str, &str) {
    text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    )
}

fn parse_suffix(text: &str) -> Option<Suffix> {
    if let Some(position) = DECIMAL.iter().position(|suffix| *suffix == text) {
        return Some(Suffix::Decimal(3 * position as i32 - 9));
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
