//! Reading the files that inputs name. An error names the input.

use kube_manifests::files;
use pulumi_provider::{Context, Result};

use crate::model::inputs::{AssetContent, Input};

/// The text of an asset.
pub(super) struct AssetText {
    pub text: String,
    /// What to call it in a message.
    pub name: String,
}

pub(super) async fn text(cx: &Context, asset: &Input<'_>) -> Result<AssetText> {
    match asset.asset()? {
        AssetContent::Text(text) => Ok(AssetText {
            text: text.to_owned(),
            name: asset.path.to_string(),
        }),
        AssetContent::At(location) => {
            let text = files::text(location, &cx.cancellation_token()).await;
            Ok(AssetText {
                text: text.map_err(|error| asset.invalid(error.message()))?,
                name: files::display(location),
            })
        }
    }
}

pub(super) async fn bytes(cx: &Context, asset: &Input<'_>) -> Result<Vec<u8>> {
    match asset.asset()? {
        AssetContent::Text(text) => Ok(text.into()),
        AssetContent::At(location) => read(cx, asset, location).await,
    }
}

/// The content of the file that a string names. An empty string names none.
pub(super) async fn bytes_at_path(cx: &Context, path: &Input<'_>) -> Result<Vec<u8>> {
    match path.text()? {
        "" => Ok(Vec::new()),
        location => read(cx, path, location).await,
    }
}

async fn read(cx: &Context, input: &Input<'_>, location: &str) -> Result<Vec<u8>> {
    let bytes = files::bytes(location, &cx.cancellation_token()).await;
    bytes.map_err(|error| input.invalid(error.message()))
}
