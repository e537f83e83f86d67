//! Graphs, as they are captured from one stream.

use std::ffi::c_uint;
use std::mem::MaybeUninit;
use std::sync::Arc;

use super::error::{Code, Status};
use super::handles::{FIRST_HANDLE, Handle, Handles};
use super::stream::{STREAMS, is_capturing, submit};

pub type Graph = Vec<Arc<dyn Fn() -> Status + Send + Sync>>;

/// Whether instantiated or not.
pub static GRAPHS: Handles<Graph> = Handles::new("a graph");

#[unsafe(no_mangle)]
extern "C" fn cuStreamBeginCapture_v2(stream: Handle, _mode: c_uint) -> Status {
    Code::STREAM_CAPTURE_UNSUPPORTED.unless(stream >= FIRST_HANDLE)?;
    Code::ILLEGAL_STATE.unless(!is_capturing(stream)?)?;
    STREAMS.with(stream, |capture| *capture = Some(Graph::new()))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamIsCapturing(stream: Handle, status: &mut MaybeUninit<c_uint>) -> Status {
    status.write(is_capturing(stream)?.into());
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamEndCapture(stream: Handle, graph: &mut MaybeUninit<Handle>) -> Status {
    Code::ILLEGAL_STATE.unless(is_capturing(stream)?)?;
    graph.write(GRAPHS.insert(STREAMS.with(stream, Option::take)?.unwrap_or_default()));
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphInstantiateWithFlags(
    executable: &mut MaybeUninit<Handle>,
    graph: Handle,
    _: u64,
) -> Status {
    executable.write(GRAPHS.insert(GRAPHS.with(graph, |graph| graph.clone())?));
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphLaunch(executable: Handle, stream: Handle) -> Status {
    let graph = GRAPHS.with(executable, |graph| graph.clone())?;
    submit(stream, move || graph.iter().try_for_each(|work| work()))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphDestroy(graph: Handle) -> Status {
    GRAPHS.remove(graph).map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphExecDestroy(executable: Handle) -> Status {
    cuGraphDestroy(executable)
}
