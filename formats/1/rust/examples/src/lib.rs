#![doc = include_str!("doc-comments.md")]
