//! The files that a command leaves behind, chosen by globs.

use std::collections::BTreeMap;
use std::path::Path;

use pulumi_provider::prelude::*;
use regex_lite::Regex;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// Patterns, each with whether it includes or excludes.
pub struct Rules(Vec<(Regex, bool)>);

impl Rules {
    pub fn parse(globs: &[String]) -> Result<Self> {
        let rule = |glob: &String| {
            let (pattern, includes) = glob
                .strip_prefix('!')
                .map_or((&**glob, true), |pattern| (pattern, false));
            let malformed = |_| {
                Error::new(format!(
                    "`{glob}` is not a valid glob; check its brackets and braces"
                ))
            };
            Ok((Regex::new(&to_regex(pattern)).map_err(malformed)?, includes))
        };
        globs.iter().map(rule).collect::<Result<_>>().map(Self)
    }

    fn include(&self, path: &str) -> bool {
        self.0
            .iter()
            .rfind(|(pattern, _)| pattern.is_match(path))
            .is_some_and(|(_, includes)| *includes)
    }

    pub fn assets(&self, dir: &Path) -> Result<BTreeMap<String, AssetOrArchive>> {
        let mut assets = BTreeMap::new();
        for entry in WalkDir::new(dir).min_depth(1) {
            let path = entry?.into_path();
            let relative = path.strip_prefix(dir)?.display().to_string();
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
    let (mut regex, mut braces, mut in_class) = (String::new(), 0, false);
    let mut letters = glob.chars().peekable();
    while let Some(letter) = letters.next() {
        regex += &match letter {
            '\\' => literal(letters.next().unwrap_or('\\')),
            '-' | ']' if in_class => {
                in_class = letter == '-';
                letter.into()
            }
            _ if in_class => literal(letter),
            '[' => {
                in_class = true;
                if letters.next_if_eq(&'!').is_some() {
                    "[^"
                } else {
                    "["
                }
                .into()
            }
            '*' if letters.next_if_eq(&'*').is_some() => ".*".into(),
            '*' => "[^/]*".into(),
            '?' => "[^/]".into(),
            '{' => {
                braces += 1;
                "(?:".into()
            }
            '}' if braces > 0 => {
                braces -= 1;
                ")".into()
            }
            ',' if braces > 0 => "|".into(),
            _ => literal(letter),
        };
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
