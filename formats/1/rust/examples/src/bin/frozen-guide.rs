//! The Rust in `docs/writing-a-provider.md`, put together as that page says.

use pulumi_provider::prelude::*;

/// A greeting for someone.
#[derive(Properties)]
struct Greeting {
    /// Who to greet.
    name: String,
}

#[derive(Properties)]
struct Greeted {
    /// What was said.
    full_text: String,
}

impl Resource for Greeting {
    type Outputs = Greeted;
    // A replacement gets the same id, so the old one must go first.
    const DELETE_BEFORE_REPLACE: bool = true;

    async fn create(&self, cx: &Context) -> Result<(String, Greeted)> {
        let id = cx.urn().name().to_owned();
        Ok((
            id,
            Greeted {
                full_text: format!("Hello, {}!", self.name),
            },
        ))
    }
}

fn main() -> std::process::ExitCode {
    Package::new("greeter", "0.1.0")
        .resource::<Greeting>()
        .config::<Settings>()
        .function::<Translate>()
        .component::<Welcome>()
        .serve()
}

#[derive(Properties)]
struct Settings {
    /// Set with `pulumi config set greeter:language`.
    #[pulumi(default = "en")]
    language: String,
}

/// The function `greeter:index:translate`.
#[derive(Properties)]
struct Translate {
    text: String,
}

impl Function for Translate {
    type Outputs = Greeted;

    async fn invoke(&self, cx: &Context) -> Result<Greeted> {
        let Settings { language } = cx.config()?;
        Ok(Greeted {
            full_text: format!("[{language}] {}", self.text),
        })
    }
}

#[derive(Properties)]
struct Welcome {
    guest: String,
}

impl ComponentResource for Welcome {
    type Outputs = Greeted;

    async fn construct(inputs: WelcomePlan, this: &Component) -> Result<GreetedPlan> {
        let child = this.child(
            "greeter:index:Greeting",
            this.urn().name(),
            properties! { "name": inputs.guest },
        );
        Ok(GreetedPlan {
            full_text: this.register(child).await?.output("fullText")?,
        })
    }
}

#[test]
fn a_greeting_is_made() -> Result<()> {
    use pulumi_provider::testing::{Harness, Op};

    let package = Package::new("greeter", "0.1.0").resource::<Greeting>();
    let mut greeting = Harness::new(package, "greeter:index:Greeting")?;
    assert_eq!(
        greeting.up(properties! { "name": Value::secret("Ada") })?,
        Op::Create
    );
    assert_eq!(greeting.outputs()["fullText"], Value::secret("Hello, Ada!"));
    assert_eq!(greeting.up(properties! { "name": "Grace" })?, Op::Replace);
    greeting.destroy()
}
