//! The same provider at state version 2, in which `text` has become `content`.

use std::fs;

use pulumi_provider::prelude::*;

/// A text file.
#[derive(Properties)]
struct Note {
    #[pulumi(replace_on_change)]
    path: String,
    content: String,
}

#[derive(Properties)]
struct Written {
    /// How many times the file has been written.
    writes: u32,
}

impl Resource for Note {
    type Outputs = Written;
    const STATE_VERSION: u32 = 2;

    async fn create(&self, _: &Context) -> Result<(String, Written)> {
        fs::write(&self.path, &self.content)?;
        Ok((self.path.clone(), Written { writes: 1 }))
    }

    async fn update(&self, _: &Context, old: State<Self>) -> Result<Written> {
        fs::write(&self.path, &self.content)?;
        let writes = old.outputs.writes + 1;
        Ok(Written { writes })
    }

    async fn delete(_: &Context, old: State<Self>) -> Result<()> {
        Ok(fs::remove_file(old.inputs.path)?)
    }

    fn upgrade(from: u32, stored: &mut Map) -> Result<()> {
        if from != 1 {
            return Err(Error::new(format!("no state has version {from}")));
        }
        if let Some(text) = stored.remove("text") {
            stored.insert("content".into(), text);
        }
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    Package::new("notes", "1.0.0").resource::<Note>().serve()
}
