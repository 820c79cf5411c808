//! The files that a command leaves behind, chosen by globs.

use std::collections::BTreeMap;
use std::path::Path;

use plugin_support::platform::with_slashes;
use pulumi_provider::prelude::*;
use regex_lite::Regex;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// Globs that include or exclude files. The last that matches a file decides.
pub struct Rules(Vec<Rule>);

struct Rule {
    pattern: Regex,
    excludes: bool,
}

impl Rule {
    fn parse(glob: &str) -> Result<Self> {
        let regex = to_regex(glob.strip_prefix('!').unwrap_or(glob));
        let Ok(pattern) = Regex::new(&regex) else {
            return Err(Error::new(format!(
                "`{glob}` is not a valid glob; check its brackets and braces"
            )));
        };
        let excludes = glob.starts_with('!');
        Ok(Self { pattern, excludes })
    }
}

impl Rules {
    pub fn parse(globs: &[String]) -> Result<Self> {
        let rules = globs.iter().map(|glob| Rule::parse(glob));
        Ok(Self(rules.collect::<Result<_>>()?))
    }

    fn include(&self, path: &str) -> bool {
        let last_match = self.0.iter().rfind(|rule| rule.pattern.is_match(path));
        last_match.is_some_and(|rule| !rule.excludes)
    }

    pub fn assets(&self, dir: &Path) -> Result<BTreeMap<String, AssetOrArchive>> {
        let mut assets = BTreeMap::new();
        for entry in WalkDir::new(dir).min_depth(1) {
            let path = entry?.into_path();
            let relative = with_slashes(&path.strip_prefix(dir)?.to_string_lossy());
            if self.include(&relative) && path.is_file() {
                let hash = hash(&path).map_err(|error| error.context(path.display()))?;
                let source = AssetSource::Path(path.display().to_string());
                assets.insert(relative, AssetOrArchive::Asset(Asset { hash, source }));
            }
        }
        Ok(assets)
    }

    /// The engine hashes an archive when it is passed to a resource.
    pub fn archive(&self, dir: &Path) -> Result<Archive> {
        let assets = self
            .assets(dir)?
            .into_iter()
            .map(|(name, asset)| (name, asset.to_value()))
            .collect();
        Ok(Archive {
            hash: String::new(),
            source: ArchiveSource::Assets(assets),
        })
    }
}

fn hash(path: &Path) -> Result<String> {
    let mut hasher = Sha256::new();
    std::io::copy(&mut std::fs::File::open(path)?, &mut hasher)?;
    Ok(hex::encode(hasher.finalize()))
}

/// Glob libraries take `**` only as a whole path segment, but `src/**.js` must work here.
fn to_regex(glob: &str) -> String {
    let literal = |letter: char| regex_lite::escape(&letter.to_string());
    let mut regex = String::new();
    let mut open_braces = 0;
    let mut in_brackets = false;
    let mut letters = glob.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => regex += &literal(letters.next().unwrap_or('\\')),
            ']' if in_brackets => {
                in_brackets = false;
                regex += "]";
            }
            '-' if in_brackets => regex += "-",
            _ if in_brackets => regex += &literal(letter),
            '[' => {
                in_brackets = true;
                regex += "[";
                if letters.next_if_eq(&'!').is_some() {
                    regex += "^";
                }
            }
            '*' if letters.next_if_eq(&'*').is_some() => regex += ".*",
            '*' => regex += "[^/]*",
            '?' => regex += "[^/]",
            '{' => {
                open_braces += 1;
                regex += "(?:";
            }
            '}' if open_braces > 0 => {
                open_braces -= 1;
                regex += ")";
            }
            ',' if open_braces > 0 => regex += "|",
            _ => regex += &literal(letter),
        }
    }
    format!("(?s)^{regex}$")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_choose_files() {
        let files = ["a.js", "b.ts", "a+b,c", "src/c.js", "src/x/d.js"];
        for (globs, expected) in [
            ("*", "a.js b.ts a+b,c"),
            ("**.js", "a.js src/c.js src/x/d.js"),
            ("src/**.js", "src/c.js src/x/d.js"),
            ("src/*", "src/c.js"),
            ("?.{js,t{s,x}}", "a.js b.ts"),
            ("[a-b].?s ![!b].*", "b.ts"),
            ("a+b,c a\\.js", "a.js a+b,c"),
            ("** !src/** **/d.js !*", "src/x/d.js"),
            ("./a.js src?c.js", ""),
        ] {
            let rules =
                Rules::parse(&globs.split(' ').map(String::from).collect::<Vec<_>>()).unwrap();
            let chosen: Vec<_> = files
                .into_iter()
                .filter(|file| rules.include(file))
                .collect();
            assert_eq!(chosen.join(" "), expected, "{globs}");
        }
    }

    #[test]
    fn a_malformed_glob_is_named() {
        for glob in ["[a", "{a,b", "[z-a]"] {
            assert!(
                Rules::parse(&[glob.into()])
                    .err()
                    .unwrap()
                    .message()
                    .contains(glob)
            );
        }
    }
}
