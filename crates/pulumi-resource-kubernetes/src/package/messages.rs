//! Where the requests and responses about a resource keep their properties and paths.

use std::mem::take;

use pulumi_provider::{
    CheckRequest, CheckResponse, CreateRequest, CreateResponse, DeleteRequest, DiffRequest,
    DiffResponse, Map, ReadRequest, ReadResponse, UpdateRequest, UpdateResponse, Urn,
};

pub(crate) trait Request {
    fn parts(&mut self) -> RequestParts<'_>;

    /// The stored outputs, and the stored inputs that they came from.
    fn stored_state(&mut self) -> Option<(&mut Map, &Map)> {
        None
    }
}

pub(crate) struct RequestParts<'a> {
    pub urn: &'a mut Urn,
    pub properties: Vec<&'a mut Map>,
    pub paths: &'a mut [String],
}

pub(crate) trait Response {
    /// The outputs to store.
    fn outputs(&mut self) -> Option<&mut Map> {
        None
    }

    /// The inputs and the outputs.
    fn properties(&mut self) -> Vec<&mut Map> {
        Vec::from_iter(self.outputs())
    }

    fn edit_paths(&mut self, _edit: impl Fn(&mut String)) {}
}

impl Request for CheckRequest {
    fn parts(&mut self) -> RequestParts<'_> {
        RequestParts {
            urn: &mut self.urn,
            properties: vec![&mut self.olds, &mut self.news],
            paths: &mut [],
        }
    }
}

impl Request for DiffRequest {
    fn parts(&mut self) -> RequestParts<'_> {
        RequestParts {
            urn: &mut self.urn,
            properties: vec![&mut self.old_outputs, &mut self.old_inputs, &mut self.news],
            paths: &mut self.ignore_changes,
        }
    }

    fn stored_state(&mut self) -> Option<(&mut Map, &Map)> {
        Some((&mut self.old_outputs, &self.old_inputs))
    }
}

impl Request for CreateRequest {
    fn parts(&mut self) -> RequestParts<'_> {
        RequestParts {
            urn: &mut self.urn,
            properties: vec![&mut self.inputs],
            paths: &mut [],
        }
    }
}

impl Request for ReadRequest {
    fn parts(&mut self) -> RequestParts<'_> {
        RequestParts {
            urn: &mut self.urn,
            properties: vec![&mut self.outputs, &mut self.inputs],
            paths: &mut [],
        }
    }

    fn stored_state(&mut self) -> Option<(&mut Map, &Map)> {
        Some((&mut self.outputs, &self.inputs))
    }
}

impl Request for UpdateRequest {
    fn parts(&mut self) -> RequestParts<'_> {
        RequestParts {
            urn: &mut self.urn,
            properties: vec![&mut self.old_outputs, &mut self.old_inputs, &mut self.news],
            paths: &mut self.ignore_changes,
        }
    }

    fn stored_state(&mut self) -> Option<(&mut Map, &Map)> {
        Some((&mut self.old_outputs, &self.old_inputs))
    }
}

impl Request for DeleteRequest {
    fn parts(&mut self) -> RequestParts<'_> {
        RequestParts {
            urn: &mut self.urn,
            properties: vec![&mut self.outputs, &mut self.inputs],
            paths: &mut [],
        }
    }
}

impl Response for CheckResponse {
    fn properties(&mut self) -> Vec<&mut Map> {
        vec![&mut self.inputs]
    }
}

impl Response for DiffResponse {
    fn edit_paths(&mut self, edit: impl Fn(&mut String)) {
        self.replaces.iter_mut().for_each(&edit);
        self.diffs.iter_mut().for_each(&edit);
        if let Some(detailed) = &mut self.detailed_diff {
            for (mut path, diff) in take(detailed) {
                edit(&mut path);
                detailed.insert(path, diff);
            }
        }
    }
}

impl Response for CreateResponse {
    fn outputs(&mut self) -> Option<&mut Map> {
        Some(&mut self.outputs)
    }
}

impl Response for ReadResponse {
    fn outputs(&mut self) -> Option<&mut Map> {
        Some(&mut self.outputs)
    }

    fn properties(&mut self) -> Vec<&mut Map> {
        self.inputs.iter_mut().chain([&mut self.outputs]).collect()
    }
}

impl Response for UpdateResponse {
    fn outputs(&mut self) -> Option<&mut Map> {
        Some(&mut self.outputs)
    }
}

/// The response to a Delete.
impl Response for () {}
