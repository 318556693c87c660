//! Reads requests into memory, within a limit on each and on all together.

use bytes::{Bytes, BytesMut};
use futures_util::TryStreamExt;
use hyper::body::Body as _;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};

use crate::{Body, BodyError};

/// The largest request that Anthropic accepts.
pub(super) const REQUEST_LIMIT: usize = 32 << 20;

/// How many bytes of requests are held at once. Further ones are left unread until there is room.
const HELD_BYTES: usize = 2 * REQUEST_LIMIT;

pub(super) struct Intake {
    room: Semaphore,
    /// The last request's memory. Fresh pages would cost more than all the checks do.
    spare: Mutex<BytesMut>,
}

impl Intake {
    pub(super) fn new() -> Self {
        Self { room: Semaphore::new(HELD_BYTES), spare: Mutex::default() }
    }

    /// The body, and the room that it takes until that is dropped.
    pub(super) async fn read(&self, body: Body) -> Result<(Bytes, Option<SemaphorePermit<'_>>), BodyError> {
        let too_large = BodyError::TooLarge { limit: REQUEST_LIMIT };
        let size = body.size_hint();
        let most = size.upper().unwrap_or(REQUEST_LIMIT as u64);
        if most > REQUEST_LIMIT as u64 {
            return Err(too_large);
        }
        let room = self.room.acquire_many(most as u32).await.ok();
        let (mut buffer, least) = (std::mem::take(&mut *self.spare.lock().await), size.lower() as usize);
        if !buffer.try_reclaim(least) {
            // A conversation grows with each turn.
            buffer = BytesMut::with_capacity(least.next_power_of_two());
        }
        let mut chunks = body.into_stream();
        while let Some(chunk) = chunks.try_next().await? {
            if buffer.len() + chunk.len() > REQUEST_LIMIT {
                return Err(too_large);
            }
            buffer.extend_from_slice(&chunk);
        }
        let bytes = buffer.split().freeze();
        *self.spare.lock().await = buffer;
        Ok((bytes, room))
    }
}
