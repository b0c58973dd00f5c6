//! Reading, sizing and instrumenting shaders.

pub(crate) mod count;
pub(crate) mod data_flow;
pub(crate) mod declarations;
pub(crate) mod front_end;
pub(crate) mod layout;
pub(crate) mod outline;
pub(crate) mod resource;
pub(crate) mod scalar;
pub(crate) mod shader;
pub(crate) mod texture;
pub(crate) mod token;
pub(crate) mod trial;
