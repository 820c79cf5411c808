//! Platforms that change what we write.
