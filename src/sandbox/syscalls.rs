//! The system calls that namespaces do not contain.

use std::fs::File;
use std::io;

/// A seccomp program for `bwrap`. What it refuses looks absent, so programs take their fallback.
#[cfg(target_os = "linux")]
pub fn filter() -> io::Result<File> {
    use std::io::{Seek, Write};

    let mut bytes = Vec::new();
    for step in linux::program().map_err(io::Error::other)? {
        bytes.extend(step.code.to_ne_bytes());
        bytes.extend([step.jt, step.jf]);
        bytes.extend(step.k.to_ne_bytes());
    }
    let mut file =
        File::from(rustix::fs::memfd_create("seccomp", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all(&bytes)?;
    file.rewind()?;
    Ok(file)
}

#[cfg(not(target_os = "linux"))]
pub fn filter() -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(target_os = "linux")]
mod linux {
    use seccompiler::{
        BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
        SeccompFilter, SeccompRule,
    };

    const REFUSED: [i64; 8] = [
        // The user's kernel keyring is inherited, and can hold credentials.
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
        // Memory that belongs to no process and no file system would pass both caps.
        libc::SYS_memfd_create,
        libc::SYS_memfd_secret,
        libc::SYS_shmget,
        // A filter cannot see what the next two calls are asked to do.
        libc::SYS_clone3,
        libc::SYS_io_uring_setup,
    ];

    /// On x86-64 each call has a second number, with this bit set.
    const X32: i64 = 0x4000_0000;

    pub fn program() -> Result<BpfProgram, BackendError> {
        let first_argument = |test, value: i32| {
            let condition = SeccompCondition::new(0, SeccompCmpArgLen::Dword, test, value as u64)?;
            SeccompRule::new(vec![condition]).map(|rule| vec![rule])
        };
        // In a user namespace of its own, the code could mount a file system with no size.
        let new_user = libc::CLONE_NEWUSER;
        let nesting = first_argument(SeccompCmpOp::MaskedEq(new_user as u64), new_user)?;
        // A vsock leads from a virtual machine to its host, whatever the network namespace.
        let vsock = first_argument(SeccompCmpOp::Eq, libc::AF_VSOCK)?;
        let rules = [
            (libc::SYS_unshare, nesting.clone()),
            (libc::SYS_clone, nesting),
            (libc::SYS_socket, vsock),
        ]
        .into_iter()
        .chain(REFUSED.map(|call| (call, Vec::new())))
        .flat_map(|(call, rules)| [(call, rules.clone()), (call | X32, rules)]);
        let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
        let machine = std::env::consts::ARCH.try_into()?;
        SeccompFilter::new(rules.collect(), SeccompAction::Allow, refuse, machine)?.try_into()
    }
}
