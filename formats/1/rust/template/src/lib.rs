//! A Pulumi provider that manages files. Replace `File` with resources of your own.

use std::fs;
use std::io::{ErrorKind, Write};

use pulumi_provider::prelude::*;

/// Everything that the provider offers.
pub fn package() -> Package {
    Package::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")).resource::<File>()
}

/// A text file on disk.
#[derive(Properties)]
struct File {
    /// Where the file is.
    #[pulumi(replace_on_change)]
    path: String,
    /// What it holds.
    content: String,
}

#[derive(Properties)]
struct Written {
    /// Its size in bytes.
    size: usize,
}

impl Resource for File {
    type Outputs = Written;

    async fn create(&self, _: &Context) -> Result<(String, Written)> {
        let mut file = fs::File::create_new(&self.path)
            .map_err(|error| Error::from(error).context(&self.path))?;
        file.write_all(self.content.as_bytes())?;
        Ok((
            self.path.clone(),
            Written {
                size: self.content.len(),
            },
        ))
    }

    async fn update(&self, _: &Context, _: State<Self>) -> Result<Written> {
        fs::write(&self.path, &self.content)?;
        Ok(Written {
            size: self.content.len(),
        })
    }

    async fn delete(_: &Context, old: State<Self>) -> Result<()> {
        match fs::remove_file(old.inputs.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    async fn read(cx: &Context, old: State<Self>) -> Result<Option<State<Self>>> {
        Self::import(cx, old.id).await
    }

    async fn import(_: &Context, id: String) -> Result<Option<State<Self>>> {
        let content = match fs::read_to_string(&id) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            content => content?,
        };
        Ok(Some(State {
            outputs: Written {
                size: content.len(),
            },
            inputs: File {
                path: id.clone(),
                content,
            },
            id,
        }))
    }

    fn preview(_: &Context, plan: &FilePlan) -> WrittenPlan {
        WrittenPlan {
            size: plan.content.if_known(|content| content.len()),
        }
    }
}
