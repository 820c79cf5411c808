//! Slow links, busy objects and large workloads.
