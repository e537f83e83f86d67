//! The calls of a rank: what they send, their phases, and what misuse on one rank does to the others.

use std::io;

use tribatch::ranks::{RankPlan, ThreadTransport, Transport, abandon};
use tribatch::{
    Accuracy, Arguments, Device, ElementType, Error, Layout, Operand, Problem, Result, Tridiagonal,
};

use crate::harness::Target;

const BATCH: usize = 600;

/// A rank's rows of `BATCH` systems (-1, 4, -2), whose unknown in row `i` is `1 + i % 7`.
struct Part<D: Device> {
    problem: Problem<f64>,
    inputs: [D::Array<f64>; 4],
    x: D::Array<f64>,
    exact: Vec<f64>,
}

impl<D: Device> Part<D> {
    fn new(device: &D, rows: &[usize], rank: usize) -> Self {
        let (first, n): (usize, usize) = (rows[..rank].iter().sum(), rows.iter().sum());
        let unknown = |i: usize| if i < n { (1 + i % 7) as f64 } else { 0.0 };
        let array = |entry: &dyn Fn(usize) -> f64| {
            (first..first + rows[rank]).map(entry).collect::<Vec<_>>().repeat(BATCH)
        };
        let rhs = |i: usize| 4.0 * unknown(i) - unknown(i.wrapping_sub(1)) - 2.0 * unknown(i + 1);
        let inputs = [array(&|_| -1.0), array(&|_| 4.0), array(&|_| -2.0), array(&rhs)];
        Self {
            problem: Problem::new(Layout::strided(rows[rank], BATCH)),
            inputs: inputs.map(|values| device.upload(&values).unwrap()),
            x: device.zeros(rows[rank] * BATCH).unwrap(),
            exact: array(&unknown),
        }
    }

    fn arguments(&mut self) -> Arguments<'_, D> {
        let [lower, diag, upper, rhs] = &self.inputs;
        Arguments::new(&mut self.x).with_matrix(Tridiagonal::new(lower, diag, upper)).with(Operand::Rhs, rhs)
    }

    /// Asserts the answer and clears it.
    fn assert_solved(&mut self, device: &D) {
        let x = device.download(&self.x).unwrap();
        assert!(x.iter().zip(&self.exact).all(|(x, exact)| (x - exact).abs() < 1e-13), "{:?}", &x[..3]);
        self.x = device.zeros(x.len()).unwrap();
    }

    fn assert_unwritten(&self, device: &D) {
        assert!(device.download(&self.x).unwrap().iter().all(|&x| x == 0.0));
    }
}

/// Shows each message to a closure before it is sent.
struct Watched<F>(ThreadTransport, F);

impl<F: FnMut(&mut Vec<u8>)> Transport for Watched<F> {
    fn rank(&self) -> usize {
        self.0.rank()
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn all_to_all(&mut self, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
        let mut message = send.to_vec();
        self.1(&mut message);
        self.0.all_to_all(&message, receive)
    }
}

pub fn a_rank_sends_few_words_whatever_n_is<D: Device>(target: &Target<D>) {
    for rows in [[1, 2, 0, 1], [200, 37, 37, 100]] {
        ThreadTransport::run(rows.len(), |transport| {
            let (mut part, sent) =
                (Part::new(&target.device, &rows, transport.rank()), std::cell::Cell::new(0));
            let mut transport =
                Watched(transport, |message: &mut Vec<u8>| sent.set(sent.get() + message.len()));
            let mut plan = RankPlan::new(&target.device, &part.problem, &mut transport).unwrap();
            plan.keep_matrix(true);
            for words in [19, 14, 14] {
                sent.set(0);
                plan.solve_with(&mut transport, part.arguments()).unwrap();
                part.assert_solved(&target.device);
                assert_eq!(sent.get(), words * size_of::<f64>() * BATCH + 48 * rows.len());
            }
        });
    }
}

/// The answers of the two ranks then disagree at their seam, though each satisfies its own rows.
pub fn the_check_covers_the_seams<D: Device>(target: &Target<D>) {
    ThreadTransport::run(2, |transport| {
        let (mut part, mut bulky) = (Part::new(&target.device, &[1, 1], transport.rank()), 0);
        let mut transport = Watched(transport, |message: &mut Vec<u8>| {
            bulky += usize::from(message.len() > BATCH);
            if bulky == 2 {
                // The first rank's last unknown, in the first system of each share.
                message[8..16].copy_from_slice(&1.001f64.to_ne_bytes());
                bulky += 1;
            }
        });
        let mut plan = RankPlan::new(&target.device, &part.problem, &mut transport).unwrap();
        plan.solve_with(&mut transport, part.arguments()).unwrap();
        assert_eq!(plan.status().unwrap().repaired(), 2);
        part.assert_solved(&target.device);
    });
}

pub fn a_kept_matrix_that_changes_is_repaired<D: Device>(target: &Target<D>) {
    ThreadTransport::run(2, |mut transport| {
        let mut part = Part::new(&target.device, &[3, 4], transport.rank());
        let mut plan = RankPlan::new(&target.device, &part.problem, &mut transport).unwrap();
        plan.keep_matrix(true);
        plan.solve_with(&mut transport, part.arguments()).unwrap();
        for input in &mut part.inputs {
            let scaled: Vec<_> =
                target.device.download(input).unwrap().iter().map(|entry| 3.0 * entry).collect();
            *input = target.device.upload(&scaled).unwrap();
        }
        for repaired in [BATCH, 0] {
            plan.solve_with(&mut transport, part.arguments()).unwrap();
            assert_eq!(plan.status().unwrap().repaired(), repaired);
            part.assert_solved(&target.device);
            // One rank's word is enough.
            if transport.rank() == 1 {
                plan.keep_matrix(true);
            }
        }
    });
}

/// The last four rows are a part of their own, whose errors the first two would hide. They may be coupled or not.
pub fn a_huge_part_does_not_hide_that_a_kept_matrix_changed<D: Device>(target: &Target<D>) {
    let device = &target.device;
    for (split, c) in [(4, -1.0), (2, -1.0), (4, 0.0)] {
        ThreadTransport::run(2, |mut transport| {
            let own = [0..split, split..6][transport.rank()].clone();
            let upload = |all: [f32; 6]| device.upload(&all[own.clone()]).unwrap();
            let (lower, upper) = (upload([0.0, -1.0, 0.0, c, c, c]), upload([-1.0, 0.0, c, c, c, 0.0]));
            let problem = Problem::<f32>::new(Layout::strided(own.len(), 1));
            let mut plan = RankPlan::new(device, &problem, &mut transport).unwrap();
            plan.keep_matrix(true);
            for d in [4.0, 8.0] {
                let (diag, mut x) = (upload([4.0, 4.0, d, d, d, d]), upload([0.0; 6]));
                let rhs = upload([3e9, 3e9, d + c, d + 2.0 * c, d + 2.0 * c, d + c]);
                plan.solve(&mut transport, Tridiagonal::new(&lower, &diag, &upper), &rhs, &mut x).unwrap();
                for (x, exact) in
                    device.download(&x).unwrap().iter().zip(&[1e9, 1e9, 1.0, 1.0, 1.0, 1.0][own.clone()])
                {
                    assert!((x / exact - 1.0).abs() < 1e-6, "{x} is not {exact}, from row {split}");
                }
            }
        });
    }
}

/// Racecheck can follow this one, unlike those whose ranks are threads.
pub fn sanitize_one_thread_drives_every_rank<D: Device>(target: &Target<D>) {
    drive_from_one_thread(target, [5, 0, 9]);
}

/// The last rank's rows take several partitions.
#[cfg(feature = "cuda")]
pub fn sanitize_one_thread_drives_partitions(target: &Target<tribatch::Gpu>) {
    drive_from_one_thread(&target.shaped("native/r5-s8-p4"), [61, 20, 301]);
}

fn drive_from_one_thread<D: Device>(target: &Target<D>, rows: [usize; 3]) {
    let device = &target.device;
    let mut parts = [0, 1, 2].map(|rank| Part::new(device, &rows, rank));
    let problems = parts.each_ref().map(|part| part.problem.clone().with_strategy(target.strategy));
    let mut plans = [0, 1, 2].map(|rank| RankPlan::with_rows(device, &problems[rank], &rows, rank).unwrap());
    let exchange = |plans: &mut [RankPlan<D>; 3]| {
        let messages = plans.each_mut().map(|plan| plan.messages().unwrap());
        for (from, to) in (0..9).map(|pair| (pair / 3, pair % 3)) {
            let (sent, block) = (messages[from].0, messages[from].0.len() / 3);
            messages[to].1[from * block..][..block].copy_from_slice(&sent[to * block..][..block]);
        }
    };
    plans.iter_mut().zip(&mut parts).for_each(|(plan, part)| plan.reduce(&mut part.arguments()).unwrap());
    exchange(&mut plans);
    plans.iter_mut().for_each(|plan| plan.solve_reduced().unwrap());
    exchange(&mut plans);
    plans.iter_mut().zip(&mut parts).for_each(|(plan, part)| plan.substitute(&mut part.arguments()).unwrap());
    exchange(&mut plans);
    assert!(plans.iter_mut().all(|plan| plan.check().unwrap().is_empty()));
    parts.iter_mut().for_each(|part| part.assert_solved(device));
}

pub fn phases_make_a_solve_only_in_their_order<D: Device>(target: &Target<D>) {
    ThreadTransport::run(2, |mut transport| {
        let (transport, device) = (&mut transport, &target.device);
        let mut part = Part::new(device, &[3, 4], transport.rank());
        let mut plan =
            RankPlan::new(device, &part.problem.clone().with_accuracy(Accuracy::Pivoted), transport).unwrap();
        plan.reduce(&mut part.arguments()).unwrap();
        assert_fails(plan.solve_reduced(), "out of order");
        assert_fails(plan.substitute(&mut part.arguments()), "out of order");
        assert_fails(plan.exchange(transport), "out of order");
        assert_fails(plan.repair(transport, &mut part.arguments()), "out of order");
        part.assert_unwritten(device);

        plan.reduce(&mut part.arguments()).unwrap();
        plan.exchange(transport).and_then(|()| plan.solve_reduced()).unwrap();
        plan.exchange(transport).and_then(|()| plan.substitute(&mut part.arguments())).unwrap();
        let rejected = plan.exchange(transport).and_then(|()| plan.check()).unwrap();
        assert_eq!(
            rejected,
            Vec::from_iter((0..BATCH / 2).map(|system| transport.rank() * BATCH / 2 + system))
        );
        assert_fails(plan.status(), "not finished");
        plan.repair(transport, &mut part.arguments()).unwrap();
        assert_eq!(plan.status().unwrap().all_solved(), Ok(()));
        part.assert_solved(device);
    });
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

pub fn a_bad_problem_on_one_rank_fails_on_all<D: Device>(target: &Target<D>) {
    let usual = Problem::of_type(ElementType::F64, Layout::c_order(&[2, 3, 5]).unwrap());
    let shaped = |shape: &[usize]| Problem::of_type(ElementType::F64, Layout::c_order(shape).unwrap());
    let faults = [
        (shaped(&[3, 2, 5]), "rank 1 would plan (tribatch"),
        (shaped(&[2, 4, 5]), "[2, 4]"),
        (Problem::of_type(ElementType::F32, Layout::c_order(&[2, 3, 5]).unwrap()), "systems in f32"),
        (usual.clone().periodic(), "periodic"),
        (usual.clone().with_accuracy(Accuracy::Unchecked), "unchecked"),
        (usual.clone().along(3), "no axis 3"),
        (usual.clone().transposed(), "a transpose"),
        (usual.clone().with_shift().with_step(), "a step"),
        (usual.clone().pentadiagonal(), "five diagonals"),
        (usual.clone().with_strategy(tribatch::Strategy::CUSPARSE_STRIDED), "cusparse-strided"),
    ];
    ThreadTransport::run(3, |mut transport| {
        for (faulty, words) in &faults {
            let problem = if transport.rank() == 1 { faulty } else { &usual };
            assert_fails(RankPlan::new(&target.device, problem, &mut transport), words);
        }
    });
    assert_fails(RankPlan::with_rows(&target.device, &usual, &[4, 5], 0), "has 5 rows");
    assert_fails(RankPlan::with_rows(&target.device, &usual, &[5], 1), "rank 1");
    assert_fails(RankPlan::with_rows(&target.device, &shaped(&[1 << 26, 1]), &[1], 0), "2 GiB");
}

pub fn a_bad_call_on_one_rank_fails_on_all<D: Device>(target: &Target<D>) {
    let (device, rows) = (&target.device, [3, 4, 3]);
    ThreadTransport::run(3, |mut transport| {
        let (rank, transport) = (transport.rank(), &mut transport);
        let mut part = Part::new(device, &rows, rank);
        let mut plan = RankPlan::new(device, &part.problem, transport).unwrap();

        let mut short = Part::new(device, &[3, 3, 3], rank);
        let error = plan.solve_with(transport, short.arguments()).unwrap_err();
        assert!(match rank {
            1 => matches!(error, Error::LengthMismatch { .. }),
            _ =>
                matches!(&error, Error::OtherRank { rank: 1, reason, .. } if reason.contains("1800 elements")),
        });
        short.assert_unwritten(device);

        match rank {
            2 => abandon(transport, "its file is missing").unwrap(),
            _ => assert_fails(
                plan.solve_with(transport, part.arguments()),
                "rank 2 failed: its file is missing",
            ),
        }
        match rank {
            0 => assert_fails(RankPlan::new(device, &part.problem, transport), "rank 1 would solve"),
            _ => assert_fails(plan.solve_with(transport, part.arguments()), "rank 0 would plan"),
        }
        let mut swapped = RankPlan::with_rows(device, &part.problem, &rows, 2 - rank).unwrap();
        assert_fails(swapped.solve_with(transport, part.arguments()), "but the transport is rank");
        let mut other =
            RankPlan::with_rows(device, &part.problem, &[3, 4, 3 + usize::from(rank == 0)], rank).unwrap();
        assert_fails(other.solve_with(transport, part.arguments()), "of 11 rows");
        part.assert_unwritten(device);

        plan.solve_with(transport, part.arguments()).unwrap();
        part.assert_solved(device);
        // Once a rank has gone, the rest do not wait for it.
        if rank > 0 {
            assert!(matches!(plan.solve_with(transport, part.arguments()), Err(Error::Transport { .. })));
        }
    });
}

/// Stands in for an MPI that takes device pointers.
#[cfg(feature = "cuda")]
pub fn messages_may_stay_on_the_device(target: &Target<tribatch::Gpu>) {
    use tribatch::cudarc::driver::result::{memcpy_dtoh_async, memcpy_htod_async, stream};

    struct OnDevice(ThreadTransport, usize);

    impl Transport for OnDevice {
        fn rank(&self) -> usize {
            self.0.rank()
        }

        fn size(&self) -> usize {
            self.0.size()
        }

        fn all_to_all(&mut self, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
            self.0.all_to_all(send, receive)
        }

        fn takes_device_pointers(&self) -> bool {
            self.rank() != 1
        }

        unsafe fn all_to_all_on_device(
            &mut self,
            send: *const u8,
            receive: *mut u8,
            bytes: usize,
        ) -> io::Result<()> {
            let (mut sent, mut received) = (vec![0u8; bytes], vec![0u8; bytes]);
            // SAFETY: the caller vouches for both buffers.
            unsafe {
                memcpy_dtoh_async(&mut sent, send as u64, stream::null()).unwrap();
                self.0.all_to_all(&sent, &mut received)?;
                memcpy_htod_async(receive as u64, &received, stream::null()).unwrap();
                self.1 += 1;
                stream::synchronize(stream::null()).map_err(io::Error::other)
            }
        }
    }

    ThreadTransport::run(3, |transport| {
        let (mut part, mut transport) =
            (Part::new(&target.device, &[3, 4, 3], transport.rank()), OnDevice(transport, 0));
        let mut plan = RankPlan::new(&target.device, &part.problem, &mut transport).unwrap();
        plan.solve_with(&mut transport, part.arguments()).unwrap();
        assert_eq!(plan.status().unwrap().repaired(), 0);
        part.assert_solved(&target.device);
        assert_eq!(transport.1, if transport.rank() == 1 { 0 } else { 3 });
    });
}
