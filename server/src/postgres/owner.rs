//! Postgres refuses to run as root, so a server that is root runs it as someone else.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;

use anyhow::Context;
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::thread::UnshareFlags;

/// `initdb` needs a user with an entry in /etc/passwd. `nobody` is left to the sandboxes.
const CANDIDATES: [&str; 2] = ["postgres", "daemon"];

#[derive(Clone, Copy)]
pub struct Owner {
    pub user: u32,
    pub group: u32,
}

impl Owner {
    /// Who is to run Postgres in `folder`, if not this process's user. A folder that is root's is
    /// handed over.
    pub fn take(folder: &Path) -> anyhow::Result<Option<Self>> {
        if !rustix::process::geteuid().is_root() {
            return Ok(None);
        }
        let metadata = fs::metadata(folder)?;
        if metadata.uid() != 0 {
            return Ok(Some(Owner { user: metadata.uid(), group: metadata.gid() }));
        }
        let users = fs::read_to_string("/etc/passwd")?;
        let owner = CANDIDATES.iter().find_map(|name| Self::find(&users, name)).context(
            "Postgres does not run as root, and there is no user `postgres` or `daemon`. Add one, \
             run Tussock as another user, or set DATABASE_URL.",
        )?;
        owner.give(folder).with_context(|| format!("Cannot hand over {}", folder.display()))?;
        Ok(Some(owner))
    }

    fn find(users: &str, name: &str) -> Option<Self> {
        let line = users.lines().find(|line| line.split(':').next() == Some(name))?;
        let mut numbers = line.split(':').skip(2).map(str::parse);
        Some(Owner { user: numbers.next()?.ok()?, group: numbers.next()?.ok()? })
    }

    /// The top folder comes last, so that an interrupted handover is done again.
    fn give(self, path: &Path) -> io::Result<()> {
        if fs::symlink_metadata(path)?.is_dir() {
            fs::read_dir(path)?.try_for_each(|entry| self.give(&entry?.path()))?;
        }
        lchown(path, Some(self.user), Some(self.group))
    }

    /// Lets the calling thread's children reach `folders`, even under a home that only root may enter.
    ///
    /// No permission changes. The thread gets a mount namespace of its own, in which each folder that
    /// is in the way is covered by an empty one that holds only the way to what is needed.
    pub fn open_the_way(self, folders: &[&Path]) -> anyhow::Result<()> {
        let blocked: Vec<_> =
            folders.iter().filter_map(|folder| Some((*folder, self.obstacle(folder)?))).collect();
        let Some((folder, obstacle)) = blocked.first() else { return Ok(()) };
        cover(&blocked).with_context(|| {
            format!(
                "Postgres runs as user {}, who cannot enter {} to reach {}, and this system allows \
                 no private mount. Allow that with `chmod o+x`, run Tussock as a user other than \
                 root, or set DATABASE_URL",
                self.user,
                obstacle.display(),
                folder.display()
            )
        })
    }

    /// The outermost folder above `path` that this user may not enter.
    fn obstacle(self, path: &Path) -> Option<&Path> {
        let is_closed = |folder: &&Path| {
            fs::metadata(folder).is_ok_and(|metadata| {
                let search = match (metadata.uid() == self.user, metadata.gid() == self.group) {
                    (true, _) => 0o100,
                    (false, true) => 0o010,
                    (false, false) => 0o001,
                };
                metadata.mode() & search == 0
            })
        };
        path.ancestors().skip(1).filter(is_closed).last()
    }
}

fn cover(blocked: &[(&Path, &Path)]) -> io::Result<()> {
    #[allow(unsafe_code)]
    // SAFETY: only unsharing the table of file descriptors is unsound, and that stays shared.
    unsafe { rustix::thread::unshare_unsafe(UnshareFlags::FS | UnshareFlags::NEWNS) }?;
    mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    rustix::process::umask(0o022.into());

    let handles: io::Result<Vec<_>> =
        blocked.iter().map(|(folder, _)| File::open(folder)).collect();
    let obstacles: BTreeSet<_> = blocked.iter().map(|(_, obstacle)| *obstacle).collect();
    for obstacle in obstacles {
        mount::mount("tmpfs", obstacle, "tmpfs", MountFlags::NOSUID, c"mode=755,size=1m")?;
    }
    for ((folder, _), handle) in blocked.iter().zip(handles?) {
        fs::create_dir_all(folder)?;
        mount::mount_bind_recursive(format!("/proc/self/fd/{}", handle.as_raw_fd()), *folder)?;
    }
    Ok(())
}
