//! Encrypted, authenticated blocks in a file.
//!
//! A block can be opened only with the nonce of its latest write, which its [`Address`] holds. So a block that a power
//! cut left stale is detected just as a corrupt one is. Each block has room for two copies, which are written in turn,
//! so an address stays valid until the one that replaces it has been stored.

use std::fs::File;
use std::io;

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use crate::sys::{file, random};

const MAGIC: &[u8; 8] = b"pdstate2";
const HEADER_BYTES: usize = MAGIC.len() + Address::BYTES;
const MIN_CAPACITY: u32 = 128;

#[derive(Clone, Copy)]
pub struct Address {
    current: u64,
    spare: u64,
    /// The room of each copy.
    capacity: u32,
    len: u32,
    nonce: [u8; NONCE_LEN],
}

impl Address {
    pub const BYTES: usize = 24 + NONCE_LEN;

    pub fn encode(address: Option<Self>, out: &mut Vec<u8>) {
        let Some(Self { current, spare, capacity, len, nonce }) = address else {
            return out.extend([0; Self::BYTES]);
        };
        out.extend(current.to_le_bytes());
        out.extend(spare.to_le_bytes());
        out.extend(capacity.to_le_bytes());
        out.extend(len.to_le_bytes());
        out.extend(nonce);
    }

    pub fn decode(mut bytes: &[u8]) -> Option<Self> {
        let address = Self {
            current: u64::from_le_bytes(take(&mut bytes)?),
            spare: u64::from_le_bytes(take(&mut bytes)?),
            capacity: u32::from_le_bytes(take(&mut bytes)?),
            len: u32::from_le_bytes(take(&mut bytes)?),
            nonce: take(&mut bytes)?,
        };
        (address.len > 0).then_some(address)
    }

    /// Where the block's next version will go. It is authenticated with the block, so that damage to it is detected.
    fn room(self) -> Aad<Vec<u8>> {
        Aad::from([self.spare.to_le_bytes(), u64::from(self.capacity).to_le_bytes()].concat())
    }
}

/// Removes the first `N` bytes from `bytes`, and returns them.
pub fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*first)
}

pub fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the state file is damaged")
}

pub struct Blocks {
    pub file: File,
    /// 0 if the file is to be emptied at the next write.
    len: u64,
    cipher: LessSafeKey,
}

impl Blocks {
    /// Also returns the address in the file's header, if it has a header.
    pub fn open(file: File, key: &[u8; 32]) -> io::Result<(Self, Option<Address>)> {
        let mut header = [0; HEADER_BYTES];
        let read = file::read_at(&file, &mut header, 0)?;
        let root = header[..read].strip_prefix(MAGIC).and_then(Address::decode);
        let len = if root.is_some() { file.metadata()?.len() } else { 0 };
        let key = UnboundKey::new(&CHACHA20_POLY1305, key).expect("the cipher takes a key of 32 bytes");
        Ok((Self { file, len, cipher: LessSafeKey::new(key) }, root))
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn read(&self, address: Address) -> io::Result<Vec<u8>> {
        // The header is not authenticated, so its address may be anything.
        let fits = |at: u64| at.saturating_add(address.capacity.into()) <= self.len;
        if !(fits(address.current) && fits(address.spare) && address.len <= address.capacity) {
            return Err(damaged());
        }
        let mut bytes = vec![0; address.len as usize];
        file::read_exact_at(&self.file, &mut bytes, address.current)?;
        let nonce = Nonce::assume_unique_for_key(address.nonce);
        let len = self.cipher.open_in_place(nonce, address.room(), &mut bytes).map_err(|_| damaged())?.len();
        bytes.truncate(len);
        Ok(bytes)
    }

    /// Writes a new version of the block at `old`, which stays readable.
    pub fn write(&mut self, old: Option<Address>, mut bytes: Vec<u8>) -> io::Result<Address> {
        if self.len == 0 {
            self.file.set_len(0)?;
            self.len = HEADER_BYTES as u64;
        }
        let nonce = random::bytes()?;
        let len = u32::try_from(bytes.len() + CHACHA20_POLY1305.tag_len()).map_err(io::Error::other)?;
        let old = old.filter(|old| len <= old.capacity);
        let address = match old {
            Some(old) => Address { current: old.spare, spare: old.current, len, nonce, ..old },
            None => {
                let capacity = len.next_power_of_two().max(MIN_CAPACITY);
                Address { current: self.len, spare: self.len + u64::from(capacity), capacity, len, nonce }
            }
        };
        self.cipher
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), address.room(), &mut bytes)
            .map_err(|_| io::Error::other("the value is too large to encrypt"))?;
        if old.is_none() {
            // Both copies get their disk space now, so that the block can still be changed when the disk is full.
            bytes.resize(2 * address.capacity as usize, 0);
        }
        file::write_all_at(&self.file, &bytes, address.current)?;
        self.len = self.len.max(address.current + bytes.len() as u64);
        Ok(address)
    }

    /// Stores `root` in the header, in one write.
    pub fn commit(&self, root: Option<Address>) -> io::Result<()> {
        let mut header = MAGIC.to_vec();
        Address::encode(root, &mut header);
        file::write_all_at(&self.file, &header, 0)
    }
}
