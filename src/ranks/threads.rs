//! Ranks that are threads of one process.

use std::io;
use std::sync::mpsc::{Receiver, Sender, channel};

use super::Transport;

/// One rank of a group of threads, as for several GPUs in one process. If a rank drops its transport, the calls of
/// the others fail rather than wait.
#[derive(Debug)]
pub struct ThreadTransport {
    rank: usize,
    to: Vec<Sender<Vec<u8>>>,
    from: Vec<Receiver<Vec<u8>>>,
}

impl ThreadTransport {
    /// The transports of `size` ranks, in order. Each needs a thread of its own.
    pub fn group(size: usize) -> Vec<Self> {
        let mut group: Vec<_> =
            (0..size).map(|rank| Self { rank, to: Vec::new(), from: Vec::new() }).collect();
        for (source, target) in (0..size).flat_map(|source| (0..size).map(move |target| (source, target))) {
            let (sender, receiver) = channel();
            group[source].to.push(sender);
            group[target].from.push(receiver);
        }
        group
    }

    /// Runs `work` as each of `size` ranks on a new thread, and gives the results in order.
    pub fn run<T: Send>(size: usize, work: impl Fn(Self) -> T + Sync) -> Vec<T> {
        std::thread::scope(|scope| {
            let start = |transport| scope.spawn(|| work(transport));
            let threads: Vec<_> = Self::group(size).into_iter().map(start).collect();
            let results = threads.into_iter().map(|thread| thread.join());
            results.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    }
}

impl Transport for ThreadTransport {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.to.len()
    }

    fn all_to_all(&mut self, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
        let block = (send.len() / self.size()).max(1);
        let gone =
            |rank| io::Error::new(io::ErrorKind::BrokenPipe, format!("rank {rank} has left the group"));
        // Those that remain still get their blocks, and so learn of the one that left.
        self.to.iter().zip(send.chunks(block)).for_each(|(peer, block)| drop(peer.send(block.to_vec())));
        for (rank, (peer, block)) in self.from.iter().zip(receive.chunks_mut(block)).enumerate() {
            match peer.recv().map_err(|_| gone(rank))? {
                message if message.len() == block.len() => block.copy_from_slice(&message),
                _ => return Err(io::Error::other(format!("rank {rank} is making another call"))),
            }
        }
        Ok(())
    }
}
