//! Listening, and a thread for each of a bounded number of connections.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// With the files that their events open, these fit the 256 descriptors that macOS gives a process.
const MAX_OPEN: usize = 64;

/// When no place is free, a connection that has had this long to send its request must make room.
const GRACE: Duration = Duration::from_millis(200);

/// As much as `pd hook` has on its main thread, so that the same commands can be analysed.
const STACK_BYTES: usize = 8 << 20;

/// Listens on `address` and, if that is one of the two meanings of `localhost`, on the other as well.
pub fn bind(address: SocketAddr) -> io::Result<Vec<TcpListener>> {
    let twin: IpAddr = match address.ip() {
        IpAddr::V4(Ipv4Addr::LOCALHOST) => Ipv6Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::LOCALHOST) => Ipv4Addr::LOCALHOST.into(),
        _ => return Ok(vec![TcpListener::bind(address)?]),
    };
    // Held, so that the system does not pick the same port again.
    let mut half_free = Vec::new();
    loop {
        let first = TcpListener::bind(address)?;
        let other = SocketAddr::new(twin, first.local_addr()?.port());
        match TcpListener::bind(other) {
            Ok(second) => return Ok(vec![first, second]),
            // The machine lacks that family of addresses.
            Err(error) if error.kind() != ErrorKind::AddrInUse => return Ok(vec![first]),
            Err(_) if address.port() == 0 => half_free.push(first),
            Err(_) => {
                let why = format!("another program has {other}, and would get what is sent to localhost");
                return Err(io::Error::new(ErrorKind::AddrInUse, why));
            }
        }
    }
}

/// Gives every connection to `serve`, for ever.
pub fn accept(listeners: &[TcpListener], serve: &(dyn Fn(&TcpStream) + Sync)) {
    let open = &Open::default();
    thread::scope(|scope| {
        for listener in listeners {
            scope.spawn(move || {
                for stream in listener.incoming() {
                    let started = stream.and_then(|stream| {
                        let seat = open.admit(stream);
                        let worker = thread::Builder::new().stack_size(STACK_BYTES);
                        worker.spawn_scoped(scope, move || serve(&seat.stream))
                    });
                    if started.is_err() {
                        // Out of descriptors or threads, until some request ends.
                        thread::sleep(GRACE);
                    }
                }
            });
        }
    });
}

#[derive(Default)]
struct Open {
    streams: Mutex<Vec<(Arc<TcpStream>, Instant)>>,
    freed: Condvar,
}

impl Open {
    fn admit(&self, stream: TcpStream) -> Seat<'_> {
        let mut streams = self.streams.lock().unwrap_or_else(PoisonError::into_inner);
        while streams.len() >= MAX_OPEN {
            // This ends a wait for input. An event that has arrived is still judged and answered.
            for (slow, _) in streams.iter().filter(|(_, since)| since.elapsed() > GRACE) {
                let _ = slow.shutdown(Shutdown::Read);
            }
            streams = self.freed.wait_timeout(streams, GRACE / 4).unwrap_or_else(PoisonError::into_inner).0;
        }
        let stream = Arc::new(stream);
        streams.push((Arc::clone(&stream), Instant::now()));
        Seat { open: self, stream }
    }
}

/// One of the places, given back even by a thread that panics.
struct Seat<'a> {
    open: &'a Open,
    stream: Arc<TcpStream>,
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut streams = self.open.streams.lock().unwrap_or_else(PoisonError::into_inner);
        streams.retain(|(stream, _)| !Arc::ptr_eq(stream, &self.stream));
        self.open.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    #[test]
    fn requests_that_panic_leave_the_server_serving() {
        let listeners = bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let address = listeners[0].local_addr().unwrap();
        thread::spawn(move || {
            accept(&listeners, &|mut stream| {
                let mut wish = [0];
                stream.read_exact(&mut wish).unwrap();
                assert_ne!(&wish, b"!");
                stream.write_all(&wish).unwrap();
            });
        });
        let ask = |wish: &str| {
            let mut stream = TcpStream::connect(address).unwrap();
            stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
            stream.write_all(wish.as_bytes()).unwrap();
            io::read_to_string(stream).unwrap()
        };
        for _ in 0..=MAX_OPEN {
            assert_eq!(ask("!"), "");
        }
        assert_eq!(ask("a"), "a");
    }
}
