//! The paths in a macro's arguments.

use proc_macro2::{Ident, Spacing, TokenStream, TokenTree};

/// Whatever looks like a path among tokens whose grammar only a macro knows.
pub fn paths_in(tokens: TokenStream) -> Vec<Vec<Ident>> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut paths = Vec::new();
    let mut index = 0;
    while let Some(token) = tokens.get(index) {
        let before = &tokens[..index];
        index += 1;
        match token {
            TokenTree::Group(group) => paths.extend(paths_in(group.stream())),
            TokenTree::Ident(first) => {
                let mut path = vec![first.clone()];
                while let [a, b, TokenTree::Ident(next), ..] = &tokens[index..]
                    && is_path_separator(a, b)
                {
                    path.push(next.clone());
                    index += 3;
                }
                let is_label = path.len() == 1 && starts_with_label_mark(&tokens[index..]);
                if !is_label && can_start_path(before, first) {
                    paths.push(path);
                }
            }
            _ => {}
        }
    }
    paths
}

/// False for a field or a method, a lifetime, a macro's variable, and the rest of `<T>::name`.
fn can_start_path(before: &[TokenTree], name: &Ident) -> bool {
    match before {
        [.., a, b] if is_path_separator(a, b) => false,
        [.., a, b] if is_punct(a, '.') && is_punct(b, '.') => true,
        [.., last] if is_punct(last, '$') => name == "crate",
        [.., last] => !is_punct(last, '.') && !is_punct(last, '\''),
        [] => true,
    }
}

/// Whether the tokens start with the mark of `field: value` or `argument = value`.
fn starts_with_label_mark(tokens: &[TokenTree]) -> bool {
    let Some(TokenTree::Punct(mark)) = tokens.first() else {
        return false;
    };
    mark.spacing() == Spacing::Alone && matches!(mark.as_char(), ':' | '=')
}

fn is_path_separator(first: &TokenTree, second: &TokenTree) -> bool {
    is_punct(first, ':') && is_punct(second, ':')
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}
