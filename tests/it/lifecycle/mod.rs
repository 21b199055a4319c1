//! The life of an index: watching, versions, processing and recovery.
