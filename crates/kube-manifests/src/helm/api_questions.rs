//! What a chart may ask `.Capabilities.APIVersions`, as far as its text tells.

use serde_json::Value;

use super::chart::{Chart, within_own_chart};

/// Whether a chart may ask which kinds an API version has, when it is given these values.
pub fn may_ask_about(chart: &Chart, api_version: &str, values: &Value) -> bool {
    // After the slash comes a kind, or a template that fills one in. This passes over a URL in
    // the chart's notes, which goes on in lower case.
    if chart.mentions_whole(&format!("{api_version}/")) {
        return true;
    }
    if !chart.computes_api_names() {
        return false;
    }
    // A chart that only provides the API, or grants roles in it, has the group in its output
    // alone. It must stay deployable, or nothing could mend the API.
    let (group, _version) = api_version.split_once('/').unwrap_or_default();
    let has_group = |(name, content): (&String, &Vec<u8>)| {
        let text = String::from_utf8_lossy(content);
        let parts = parts_that_templates_read(name, &text);
        parts.iter().any(|part| has_name(part, group))
    };
    has_name(&values.to_string(), group) || chart.files.iter().any(has_group)
}

/// The parts of a chart's file from which a template can build a name.
fn parts_that_templates_read<'a>(name: &str, text: &'a str) -> Vec<&'a str> {
    let name = within_own_chart(name);
    if name.ends_with(".md") || matches!(name, "Chart.yaml" | "templates/NOTES.txt") {
        return Vec::new();
    }
    if !name.starts_with("templates/") {
        let lines = text.lines();
        return lines
            .filter(|it| !it.trim_start().starts_with('#'))
            .collect();
    }
    let after_each_opening = text.split("{{").skip(1);
    let actions: Vec<_> = after_each_opening
        .map(|rest| rest.split("}}").next().unwrap_or_default())
        .collect();
    // The text in a named template is what `include` gives.
    let names_a_template = |action: &&str| {
        let mut words = action.split_whitespace();
        words.any(|word| word == "define" || word == "block")
    };
    if actions.iter().any(names_a_template) {
        return vec![text];
    }
    actions
}

/// Whether `text` has `name`, and not just as part of a longer one such as `v1.<name>`.
fn has_name(text: &str, name: &str) -> bool {
    let continues_a_name = |c: char| c.is_alphanumeric() || c == '.';
    text.match_indices(name).any(|(start, _)| {
        !text[..start].ends_with(continues_a_name)
            && !text[start + name.len()..].starts_with(continues_a_name)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const ASKS: &str =
        "{{ if .Capabilities.APIVersions.Has (printf `%s/%s` $api `Pod`) }}{{ end }}";
    const PROVIDES: &str = "kind: APIService\nname: v1.metrics.test\ngroup: metrics.test\n";

    fn asks(file: (&str, &str), values: Value) -> bool {
        let chart = Chart::of_texts([
            ("Chart.yaml", "name: it\ndescription: serves metrics.test"),
            ("README.md", "It needs v1.metrics.test, of metrics.test"),
            ("templates/asks.yaml", ASKS),
            ("templates/provides.yaml", PROVIDES),
            file,
        ]);
        may_ask_about(&chart, "metrics.test/v1", &values)
    }

    #[test]
    fn a_chart_asks_about_a_group_that_its_templates_can_read_even_if_it_provides_it() {
        for (name, text, expected) in [
            ("templates/a.yaml", "{{ $api := `metrics.test/v1` }}", true),
            (
                "templates/_a.tpl",
                "{{- define `a` }}metrics.test{{ end }}",
                true,
            ),
            ("charts/b/values.yaml", "api: metrics.test/v1", true),
            ("values.yaml", "# api: metrics.test/v1", false),
            ("values.yaml", "api: custom.metrics.test/v1", false),
            ("templates/a.yaml", "apiGroups: [metrics.test]", false),
            ("templates/a.yaml", "{{ lookup `v1.metrics.test` }}", false),
        ] {
            assert_eq!(asks((name, text), json!({})), expected, "{text}");
        }
        assert!(asks(("values.yaml", ""), json!({"api": "metrics.test/v1"})));
    }
}
