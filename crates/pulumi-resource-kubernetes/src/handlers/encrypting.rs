//! The update that only encrypts: a value has become secret, and nothing else has changed.
//!
//! The engine keeps the outputs of an unchanged resource, so Diff must report a change. It names no
//! property, since `replaceOnChanges` would make a replacement of that.

use plugin_support::listing;
use pulumi_provider::{Changes, Context, DiffResponse, Map, Urn, Value};

use super::session::Session;
use crate::model::annotation_copies;
use crate::model::marks::{self, Places};
use crate::model::state::INPUTS;

/// What Diff gives as the one changed key. `--diff` prints the keys that are given, and with none
/// it prints all the old inputs. This one is no path, so even `replaceOnChanges: ["*"]` skips it.
const NO_PROPERTY: &str = "[encryption]";

/// Where stored outputs have in plain text what the new inputs keep secret.
pub(super) fn exposed(old_outputs: &Map, new_inputs: &Map) -> Places {
    let mut places = marks::secret_places(new_inputs);
    places.retain(|place| {
        let in_last_sent = [&[INPUTS.to_owned()], &place[..]].concat();
        marks::is_exposed(old_outputs, place) || marks::is_exposed(old_outputs, &in_last_sent)
    });
    places
}

/// Makes an update of a Diff that found no change, if any place is `exposed`.
pub(super) fn amend_diff(
    cx: &Context,
    session: &Session,
    urn: &Urn,
    exposed: Places,
    response: &mut DiffResponse,
) {
    if exposed.is_empty() || response.changes != Changes::None {
        session.notes.record_to_encrypt(urn, None);
        return;
    }
    let names = exposed.iter().map(|place| format!("`{}`", place.join(".")));
    cx.info(format!(
        "The state holds a secret in plain text, at {}. This update encrypts it, and writes \
         nothing to the cluster. Change the secret too, since older checkpoints and logs keep it.",
        listing::in_line(names)
    ));
    *response = DiffResponse {
        changes: Changes::Some,
        diffs: vec![NO_PROPERTY.to_owned()],
        ..DiffResponse::default()
    };
    session.notes.record_to_encrypt(urn, Some(exposed));
}

/// The stored outputs with these places marked. `new_inputs` tell which are the resource's own.
pub(super) fn encrypt(mut outputs: Map, places: &Places, new_inputs: &Map) -> Map {
    marks::redact_last_applied(&mut outputs);
    let copies = annotation_copies::find(&outputs, places);
    for place in places.union(&copies) {
        marks::cover(&mut outputs, place);
    }
    if let Some(last_sent) = outputs.get_mut(INPUTS).and_then(Value::as_object_mut) {
        marks::redact_last_applied(last_sent);
        for place in places
            .intersection(&marks::secret_places(new_inputs))
            .chain(&copies)
        {
            marks::cover(last_sent, place);
        }
    }
    outputs
}
