//! The harness catches each of the usual mistakes.

use std::sync::atomic::{AtomicU32, Ordering};

use pulumi_provider::prelude::*;
use pulumi_provider::testing::{Harness, Op};
use pulumi_provider::{CreateRequest, CreateResponse, Provider};

static TOUCHED: AtomicU32 = AtomicU32::new(0);

/// Makes the mistake that it is told to.
#[derive(Properties)]
struct Clumsy {
    mistake: String,
    text: Option<String>,
}

#[derive(Properties)]
struct Counted {
    count: u32,
}

impl Resource for Clumsy {
    type Outputs = Counted;

    async fn create(&self, _: &Context) -> Result<(String, Counted)> {
        let id = self
            .text
            .clone()
            .filter(|_| self.mistake != "fixed id")
            .unwrap_or("fixed".into());
        Ok((id, Counted { count: 1 }))
    }

    async fn read(_: &Context, mut old: State<Self>) -> Result<Option<State<Self>>> {
        if old.inputs.mistake == "normalises" {
            old.inputs.text = old.inputs.text.map(|text| text.to_uppercase());
        }
        Ok(Some(old))
    }

    fn preview(_: &Context, plan: &ClumsyPlan) -> CountedPlan {
        if plan.mistake.known().as_deref() == Some("touches") {
            TOUCHED.fetch_add(1, Ordering::Relaxed);
        }
        CountedPlan {
            count: plan
                .mistake
                .if_known(|mistake| 1 + u32::from(mistake == "guesses")),
        }
    }
}

fn clumsy() -> Harness<Package> {
    Harness::new(
        Package::new("t", "1.0.0").resource::<Clumsy>(),
        "t:index:Clumsy",
    )
    .unwrap()
}

#[test]
fn each_mistake_is_named() {
    for (mistake, text, expected) in [
        ("touches", "a".into(), "a preview changed 0 to 1"),
        (
            "guesses",
            "a".into(),
            "the preview predicted another value for `count`",
        ),
        (
            "normalises",
            "a".into(),
            "right after they were applied and read back",
        ),
        ("leaks", Value::secret("swordfish"), "a secret is in the id"),
    ] {
        let mut resource = clumsy().observe(|| TOUCHED.load(Ordering::Relaxed));
        let error = resource
            .up(properties! { "mistake": mistake, "text": text })
            .unwrap_err();
        assert!(error.message().contains(expected), "{error}");
    }
}

#[test]
fn without_update_any_change_replaces_and_the_id_must_differ() {
    let mut resource = clumsy();
    let mut up =
        |mistake: &str, text: &str| resource.up(properties! { "mistake": mistake, "text": text });
    assert_eq!(
        [up("", "a"), up("", "b"), up("fixed id", "c")],
        [Ok(Op::Create), Ok(Op::Replace), Ok(Op::Replace)]
    );
    assert!(
        up("fixed id", "d")
            .unwrap_err()
            .message()
            .contains("a replacement has the old id")
    );
    assert_eq!(
        clumsy().import("a").unwrap_err().message(),
        "this resource cannot be imported"
    );
}

#[test]
fn an_untyped_provider_that_unwraps_a_secret_is_caught() {
    struct Leaky;

    impl Provider for Leaky {
        fn name(&self) -> &str {
            "leaky"
        }

        fn version(&self) -> &str {
            "1.0.0"
        }

        async fn create(&self, _: &Context, request: CreateRequest) -> Result<CreateResponse> {
            let url = format!(
                "db://me:{}@db",
                request.inputs["password"].as_str().unwrap()
            );
            Ok(CreateResponse {
                id: "db".into(),
                outputs: properties! { "url": url },
            })
        }
    }

    let error = Harness::new(Leaky, "leaky:index:Db")
        .unwrap()
        .up(properties! { "password": Value::secret("hunter2") });
    assert_eq!(
        error.unwrap_err().message(),
        "mistake in the provider: a secret is unencrypted in `url`"
    );
}

#[test]
fn a_schema_that_pulumi_would_refuse_is_caught() {
    #[derive(Properties)]
    struct Named {
        id: String,
    }

    impl Resource for Named {
        type Outputs = ();

        async fn create(&self, _: &Context) -> Result<(String, ())> {
            Ok((self.id.clone(), ()))
        }
    }

    #[derive(Properties)]
    struct Versioned {
        version: String,
    }

    #[derive(Properties)]
    struct Overflowing {
        #[pulumi(default = 300)]
        tries: u8,
    }

    let package = || Package::new("t", "1.0.0");
    for (package, expected) in [
        (
            package().config::<Versioned>(),
            "reserves the setting `version`",
        ),
        (
            package().config::<Overflowing>(),
            "the default of `tries` does not fit: expected a whole number from 0 to",
        ),
        (
            package().resource::<Named>(),
            "reserves the property name `id`",
        ),
        (
            package().resource::<Clumsy>().resource::<Clumsy>(),
            "are both t:index:Clumsy",
        ),
    ] {
        assert!(
            Harness::new(package, "")
                .err()
                .unwrap()
                .message()
                .contains(expected)
        );
    }
}
