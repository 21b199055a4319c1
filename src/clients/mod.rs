//! Everything outside this process: models, servers and downloads.

pub mod azure;
pub mod embedding;
pub mod http;
pub mod llm;
pub mod process;
pub mod registries;
pub mod site;
pub mod upstream;
