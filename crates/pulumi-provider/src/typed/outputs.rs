//! Puts together the outputs to store: the inputs, and what the resource computed.

use std::marker::PhantomData;

use super::stored::{INCOMPLETE, versioned};
use super::traits::Resource;
use crate::types::secrecy::{KnownSecrets, hides_more, mark_declared};
use crate::{Context, Error, Map, Partial, Properties, Value};

/// Knows the secrets of one call, and marks the outputs that they reach.
pub(super) struct OutputWriter<'a, R> {
    inputs: &'a Map,
    secrets: KnownSecrets,
    /// What [`Resource::preview`] said.
    prediction: Map,
    of: PhantomData<R>,
}

impl<'a, R: Resource> OutputWriter<'a, R> {
    pub(super) fn new(cx: &Context, inputs: &'a Map, old_outputs: &Map) -> Self {
        let secrets = cx.config.secrets();
        secrets.learn(&R::fields(), inputs);
        secrets.learn(&R::fields(), old_outputs);
        cx.hide_secrets_in_map(inputs);
        Self {
            inputs,
            secrets,
            prediction: Map::new(),
            of: PhantomData,
        }
    }

    /// Asks the resource to predict its outputs. One that it predicts to be secret is stored so.
    pub(super) fn with_prediction(mut self, cx: &Context) -> Self {
        let plan = R::plan_from_map(self.inputs);
        self.prediction = R::Outputs::plan_to_map(R::preview(cx, &plan));
        self
    }

    pub(super) fn is_secret_in(&self, text: &str) -> bool {
        self.secrets.is_in(text)
    }

    pub(super) fn outputs(&self, mut computed: Map) -> Map {
        self.secrets.mark(&mut computed, self.inputs);
        mark_declared(&R::Outputs::fields(), &mut computed);
        for (key, output) in &mut computed {
            if let Some(predicted) = self.prediction.get(key)
                && hides_more(output, predicted)
            {
                *output = Value::secret(std::mem::take(output));
            }
        }
        let mut outputs = Map::new();
        for field in R::fields() {
            if let Some(input) = self.inputs.get(field.name) {
                outputs.insert(field.name.into(), input.clone());
            }
        }
        outputs.extend(computed);
        versioned::<R>(outputs)
    }

    /// The outputs of a preview.
    pub(super) fn predicted(&self) -> Map {
        self.outputs(self.prediction.clone())
    }

    /// The error, with the outputs of the resource that it left behind, if any, ready to store.
    pub(super) fn failure(&self, error: Error) -> Error {
        let Some(partial) = error.as_partial() else {
            return error;
        };
        let mut outputs = self.outputs(partial.outputs.clone());
        outputs.insert(INCOMPLETE.into(), true.into());
        Error::partial(Partial {
            outputs,
            ..partial.clone()
        })
    }
}
