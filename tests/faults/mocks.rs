//! Stand-ins for NVIDIA's libraries, good enough to plan with.

use crate::child::Child;

impl Child {
    /// Two GPUs like an H100, but for their clusters. The version is written as 13000.
    pub fn with_mock_driver(&mut self, version: u32, largest_cluster: usize) -> &mut Self {
        let source = include_str!("mock_driver.c");
        let source =
            format!("enum {{ VERSION = {version}, LARGEST_CLUSTER = {largest_cluster} }};\n{source}");
        self.without("cuda").with_stub("libcuda.so.1", &source).env("TRIBATCH_TEST_CARD", "")
    }

    pub fn with_mock_nvrtc(&mut self, path: &str, major: u32, minor: u32) -> &mut Self {
        let source = include_str!("mock_nvrtc.c");
        self.with_stub(path, &format!("enum {{ MAJOR = {major}, MINOR = {minor} }};\n{source}"))
    }
}
