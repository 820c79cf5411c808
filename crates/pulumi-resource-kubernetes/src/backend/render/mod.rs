//! Render mode: each object becomes a YAML file, and no cluster is written to.

mod files;
mod renderer;

pub(super) use renderer::Renderer;
