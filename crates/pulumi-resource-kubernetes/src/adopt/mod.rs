//! The converter behind `pulumi import --from k8s`: it finds what to adopt, and writes its code.
//!
//! The CLI can write no code for a custom resource, and puts secrets into what it does write. So the
//! code is ours, and the CLI only imports.

mod arguments;
mod choice;
mod code;
mod declaration;
mod finding;
mod listing;
mod naming;
mod obstacle;
mod passwords;
mod program;
mod release;
mod report;
mod serving;
mod terraform;

use std::collections::BTreeMap;
use std::sync::Arc;

use pulumi_provider::{
    Context, ConvertStateRequest, Error, ImportCommand, Map, ResourceImport, Result,
};

use self::arguments::{Arguments, COMMAND};
use self::choice::Exclusions;
use self::declaration::Declaration;
use self::finding::Finder;
use self::obstacle::{Coder, obstacle};
use self::program::{Language, Program};
use self::report::Report;
use crate::backend::{AdoptedSecrets, Connection, environment};
use crate::helm;
use crate::settings::Settings;

pub(crate) async fn adopt(
    cx: &Context,
    request: ConvertStateRequest,
) -> Result<Vec<ResourceImport>> {
    let arguments = Arguments::parse(&request.args)?;
    let command = ImportCommand::of_engine().ok_or_else(|| {
        Error::new("cannot read the CLI's command line, which names the stack. The CLI must start this converter itself, not through a script")
    })?;
    let program = Program::find()?;
    check_flags(command, &program)?;
    let (config, saved) = tokio::try_join!(command.config(), command.resources())?;

    let settings = Arc::new(Settings::new(&provider_arguments(&config), environment(cx)));
    settings.validate()?;
    let connection = Connection::new(settings.clone())?;
    let live = connection.require().await?;
    cx.info(format!("Reading {}", live.cluster.connection().server()));
    let finder = Finder {
        cx,
        live,
        helm: &helm::Setup::new(settings.clone()),
        arguments: &arguments,
        exclusions: Exclusions::new(&saved, &arguments.skip),
        report: Report::default(),
    };
    let mut found = finder.find().await?;

    let coder = Coder {
        language: program.language,
        is_cli: command.generates_code,
        accepts_parents: request.accepts_parents,
    };
    let report = &mut found.report;
    let mut declarations = found.declarations;
    declarations.retain(|declaration| {
        let obstacle = obstacle(declaration, coder);
        report.leave_if(obstacle, &declaration.kind, &declaration.id)
    });
    secret_places(&declarations).save(&settings, command)?;
    let secrets = naming::name(&mut declarations, &program, &config, report);
    for declaration in &mut declarations {
        declaration.is_protected = command.protects;
        release::anchor_chart(declaration, &program.folder)?;
        report.take(&declaration.kind, &declaration.id);
    }
    cx.info(&report);
    if let Some(state) = &found.terraform {
        cx.info(state.farewell(&|kind, id| report.is_adopted(kind, id)));
    }
    if declarations.is_empty() {
        return Err(Error::new("there is nothing to adopt"));
    }

    let files = program.with(&declarations)?;
    if command.is_preview_only {
        cx.info("This is a preview, so no code and no configuration is written.");
    } else {
        command.add_secrets(&secrets).await?;
        if !secrets.is_empty() {
            let count = secrets.len();
            cx.info(format!(
                "Secrets added to the stack's configuration: {count}"
            ));
        }
        for file in files {
            file.save()?;
            cx.info(format!("Wrote {}", file.path.display()));
        }
    }
    let language = program.language;
    Ok(declarations
        .iter()
        .flat_map(|it| imports(it, language))
        .collect())
}

fn check_flags(command: &ImportCommand, program: &Program) -> Result<()> {
    if program.language.is_some() && (command.generates_code || command.has_out_file) {
        return Err(Error::new(format!(
            "the CLI's own code would show secrets and lack custom resources, so the converter \
             writes the code. Add --generate-code=false, and give no --out:\n  {COMMAND} ..."
        )));
    }
    Ok(())
}

/// What the engine gives the default provider, which is the one that imports.
fn provider_arguments(config: &BTreeMap<String, String>) -> Map {
    let argument = |(key, value): (&String, &String)| {
        let name = key.strip_prefix("kubernetes:")?;
        Some((name.to_owned(), value.as_str().into()))
    };
    config.iter().filter_map(argument).collect()
}

fn secret_places(declarations: &[Declaration]) -> AdoptedSecrets {
    let mut secrets = AdoptedSecrets::default();
    for declaration in declarations {
        for place in declaration.secret_places() {
            secrets.add(&declaration.token(), &declaration.id, place);
        }
    }
    secrets
}

/// The resource, after its group if it has one.
fn imports(declaration: &Declaration, language: Option<Language>) -> Vec<ResourceImport> {
    let mut resource = ResourceImport {
        type_token: declaration.token(),
        name: declaration.id.clone(),
        variable: declaration.variable.clone(),
        id: Some(declaration.id.clone()),
        ..ResourceImport::default()
    };
    if language != Some(Language::Yaml) || !declaration.needs_group() {
        return vec![resource];
    }
    let (type_token, name) = code::yaml::type_and_name(declaration);
    let group = ResourceImport {
        type_token,
        name,
        variable: format!("{}-group", declaration.variable),
        ..ResourceImport::default()
    };
    resource.parent = group.variable.clone();
    vec![group, resource]
}
