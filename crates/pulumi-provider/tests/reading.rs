//! Which of `read` and `import` answers the engine's one call for both.

use pulumi_provider::prelude::*;
use pulumi_provider::testing::{Harness, Op};

/// Its port is picked for it if it names none.
#[derive(Properties)]
struct Slot {
    port: Option<u16>,
    label: Option<String>,
}

#[derive(Properties)]
struct Taken {
    port: u16,
    host: String,
}

fn taken() -> Taken {
    Taken {
        port: 4242,
        host: "a".into(),
    }
}

impl Resource for Slot {
    type Outputs = Taken;

    async fn create(&self, _: &Context) -> Result<(String, Taken)> {
        Ok(("slot".into(), taken()))
    }

    async fn import(_: &Context, id: String) -> Result<Option<State<Self>>> {
        Ok((id == "slot").then(|| State {
            id,
            inputs: Slot {
                port: Some(4242),
                label: None,
            },
            outputs: taken(),
        }))
    }
}

fn slot() -> Harness<Package> {
    Harness::new(
        Package::new("t", "1.0.0").resource::<Slot>(),
        "t:index:Slot",
    )
    .unwrap()
}

#[test]
fn a_refresh_gives_no_inputs_to_a_resource_that_has_none() -> Result<()> {
    let mut slot = slot();
    slot.up(Map::new())?;
    slot.refresh()?;
    assert_eq!(slot.up(Map::new())?, Op::Same);
    Ok(())
}

#[test]
fn an_import_completes_the_state_that_a_program_gives() -> Result<()> {
    let given = properties! { "label": "x" };
    let [mut found, mut missing] =
        ["slot", "other"].map(|id| slot().with_state(id, given.clone(), given.clone()));
    found.refresh()?;
    assert_eq!(
        found.outputs(),
        properties! { "label": "x", "port": 4242, "host": "a" }
    );
    missing.refresh()?;
    assert_eq!(missing.id(), None);
    Ok(())
}
