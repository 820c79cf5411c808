//! What made a resource, as its URN tells.

use pulumi_provider::Urn;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parent {
    /// The program declares it.
    Program,
    /// A ConfigFile, a ConfigGroup or a Directory.
    Manifest,
    Chart,
    /// The older form of one of those, which runs in the SDK.
    OlderManifest,
    OlderChart,
}

impl Parent {
    pub fn of(urn: &Urn) -> Self {
        match parent_type(urn) {
            "kubernetes:yaml/v2:ConfigFile"
            | "kubernetes:yaml/v2:ConfigGroup"
            | "kubernetes:kustomize/v2:Directory" => Self::Manifest,
            "kubernetes:helm.sh/v4:Chart" => Self::Chart,
            "kubernetes:yaml:ConfigFile"
            | "kubernetes:yaml:ConfigGroup"
            | "kubernetes:kustomize:Directory" => Self::OlderManifest,
            "kubernetes:helm.sh/v2:Chart" | "kubernetes:helm.sh/v3:Chart" => Self::OlderChart,
            _ => Self::Program,
        }
    }

    /// Whether it comes from an older ConfigGroup's text. Each of its files is a ConfigFile.
    pub fn is_text_of_older_group(urn: &Urn) -> bool {
        parent_type(urn) == "kubernetes:yaml:ConfigGroup"
    }

    pub fn is_chart(self) -> bool {
        matches!(self, Self::Chart | Self::OlderChart)
    }

    pub fn runs_in_sdk(self) -> bool {
        matches!(self, Self::OlderManifest | Self::OlderChart)
    }
}

fn parent_type(urn: &Urn) -> &str {
    urn.qualified_type().rsplit('$').nth(1).unwrap_or_default()
}
