//! A solve one phase at a time.

use super::agreement::{Fault, agree};
use super::engine::RankEngine;
use super::split::Message;
use super::{RankPlan, Transport};
use crate::problem::{Bound, Given};
use crate::{Accuracy, Arguments, Device, Error, Operand, Result};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Progress {
    Idle,
    /// A phase has left this message.
    Sending(Message),
    /// The caller is carrying it, in host memory.
    Lent(Message),
    Received(Message),
    /// With the rejected systems of this rank's share.
    Checked(Vec<usize>),
}

/// The phases of [`solve_with`](Self::solve_with), for a caller who has other work to do between them, or who drives several GPUs
/// from one thread.
///
/// | Phase | Then |
/// |---|---|
/// | [`reduce`](Self::reduce) | an exchange |
/// | [`solve_reduced`](Self::solve_reduced) | an exchange |
/// | [`substitute`](Self::substitute) | an exchange. An `Unchecked` solve ends here, without one. |
/// | [`check`](Self::check) | [`repair`](Self::repair), which the statuses need |
///
/// An exchange is a call of [`exchange`](Self::exchange), or the caller's own copies between the ranks' [`messages`](Self::messages).
/// On a GPU the first three phases are queued, and an exchange waits for them. They send nothing, so if one fails, it is for the
/// caller to stop the other ranks. A phase out of order is an error. The arrays must stay as they are from the first to the last.
impl<D: Device> RankPlan<D> {
    /// Starts a solve, by reducing this rank's rows of each system to two equations.
    pub fn reduce(&mut self, arguments: &mut Arguments<'_, D>) -> Result<()> {
        self.progress = Progress::Idle;
        if let Some(backup) = &mut self.backup {
            // So that misuse is named as a solve names it.
            arguments.bind(&self.spec)?;
            backup.fill(&arguments.solution())?;
        }
        let (buffers, message) = (self.bind(arguments)?, self.first_message());
        if let Some(engine) = self.engine.as_mut().filter(|_| self.spec.n > 0) {
            // SAFETY: the buffers were just bound, from views that outlive this call.
            unsafe { engine.reduce(&buffers, message)? };
        }
        self.progress = Progress::Sending(message);
        Ok(())
    }

    /// Joins all ranks' equations for this rank's share of the batch, which gives the unknowns between the ranks.
    pub fn solve_reduced(&mut self) -> Result<()> {
        let message = self.first_message();
        self.take(message, "solve_reduced")?;
        self.engine.iter_mut().try_for_each(|engine| engine.solve_share(message))?;
        (self.has_kept_matrix, self.progress) = (self.keeps_matrix, Progress::Sending(Message::Interfaces));
        Ok(())
    }

    /// Stores this rank's answers, and measures their residuals. No answer can be trusted before its check.
    pub fn substitute(&mut self, arguments: &mut Arguments<'_, D>) -> Result<()> {
        let buffers = self.bind(arguments)?;
        self.take(Message::Interfaces, "substitute")?;
        self.repaired = None;
        if let Some(engine) = self.engine.as_mut().filter(|_| self.spec.n > 0) {
            // SAFETY: as in `reduce`.
            unsafe { engine.substitute(&buffers)? };
        }
        if self.spec.accuracy != Accuracy::Unchecked {
            self.progress = Progress::Sending(Message::Residuals);
        }
        Ok(())
    }

    /// Gives the rejected systems of this rank's share, in order. If no rank has any, every system is solved.
    pub fn check(&mut self) -> Result<Vec<usize>> {
        self.spec.check_has_status()?;
        let rejected = self.rejected()?;
        self.progress = Progress::Checked(rejected.clone());
        Ok(rejected.into_iter().map(|system| self.split.own_share().start + system).collect())
    }

    /// Solves the systems that any rank has rejected, and gives every rank the statuses. It is collective.
    pub fn repair(&mut self, transport: &mut dyn Transport, arguments: &mut Arguments<'_, D>) -> Result<()> {
        let rejected = match std::mem::replace(&mut self.progress, Progress::Idle) {
            Progress::Checked(rejected) => self.check_transport(transport).map(|()| rejected),
            _ => Err(out_of_order("repair")),
        };
        self.finish(transport, arguments, rejected)
    }

    /// Sends what the last phase left, and receives what the next needs. It is collective.
    pub fn exchange(&mut self, transport: &mut dyn Transport) -> Result<()> {
        let message = self.check_transport(transport).and_then(|()| self.outgoing("exchange"));
        let call = self.call(&format!("exchange the {:?} of", message.as_ref().unwrap_or(&Message::Reduced)));
        agree(transport, &call, message.clone().map(|_| 0))?;
        let mut fault = Fault::default();
        self.carry(transport, message?, &mut fault)?;
        agree(transport, &call, fault.or(0)).map(drop).inspect_err(|_| self.progress = Progress::Idle)
    }

    /// What the last phase left to send, and room for what the next needs, in host memory. Both have a block of equal length for each
    /// rank. Before the next phase, block `r` of the room must be filled with the block that rank `r` has for this one.
    pub fn messages(&mut self) -> Result<(&[u8], &mut [u8])> {
        let message = self.outgoing("messages")?;
        let is_downloaded = self.progress == Progress::Lent(message);
        self.engine.iter_mut().filter(|_| !is_downloaded).try_for_each(|engine| engine.download(message))?;
        self.progress = Progress::Lent(message);
        Ok(self.engine.as_mut().map_or((&[], &mut []), |engine| engine.on_host(message)))
    }

    pub(super) fn first_message(&self) -> Message {
        if self.has_kept_matrix { Message::Sides } else { Message::Reduced }
    }

    /// Takes this rank's part in an exchange, whatever has become of its device. Only the transport can fail it.
    pub(super) fn carry(
        &mut self,
        transport: &mut dyn Transport,
        message: Message,
        fault: &mut Fault,
    ) -> Result<()> {
        self.progress = Progress::Received(message);
        let Some(engine) = &mut self.engine else { return Ok(()) };
        let on_device =
            transport.takes_device_pointers().then(|| fault.attempt(|| engine.on_device(message)));
        let sent = if let Some((send, receive)) = on_device.flatten().flatten() {
            // SAFETY: the engine's two buffers hold the message, and its work on them has finished.
            unsafe { transport.all_to_all_on_device(send, receive, self.split.bytes(&self.spec, message)) }
        } else {
            fault.attempt(|| engine.download(message));
            let (send, receive) = engine.on_host(message);
            transport.all_to_all(send, receive).map(|()| fault.attempt(|| engine.upload(message))).map(drop)
        };
        sent.map_err(Error::of_transport).inspect_err(|_| self.progress = Progress::Idle)
    }

    /// Counted from the first of this rank's share.
    pub(super) fn rejected(&mut self) -> Result<Vec<usize>> {
        if self.spec.accuracy == Accuracy::Unchecked {
            return Ok(Vec::new());
        } else if self.pivots_all() && self.progress != Progress::Idle {
            return Ok((0..self.split.own_share().len()).collect());
        }
        self.take(Message::Residuals, "check")?;
        self.engine.as_mut().map_or(Ok(Vec::new()), RankEngine::check_share)
    }

    /// The buffers as the engine's spec has them.
    pub(super) fn bind(&self, arguments: &mut Arguments<'_, D>) -> Result<Given<Bound<D::Handle>>> {
        let mut buffers = arguments.bind(&self.spec)?;
        if let Some(backup) = &self.backup {
            buffers.first.insert(Operand::Rhs, backup.as_rhs()?);
        }
        Ok(buffers)
    }

    fn outgoing(&self, call: &str) -> Result<Message> {
        match self.progress {
            Progress::Sending(message) | Progress::Lent(message) => Ok(message),
            _ => Err(out_of_order(call)),
        }
    }

    /// Begins the phase that needs a message.
    fn take(&mut self, message: Message, phase: &str) -> Result<()> {
        match std::mem::replace(&mut self.progress, Progress::Idle) {
            Progress::Received(found) if found == message => Ok(()),
            Progress::Lent(found) if found == message => {
                self.engine.iter_mut().try_for_each(|engine| engine.upload(message))
            }
            _ => Err(out_of_order(phase)),
        }
    }
}

fn out_of_order(call: &str) -> Error {
    Error::invalid(format!(
        "`{call}` is out of order: the phases are `reduce`, `solve_reduced`, `substitute`, `check` and `repair`, \
         with an exchange after each of the first three"
    ))
}
