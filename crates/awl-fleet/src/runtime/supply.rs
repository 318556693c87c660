//! Chooses the source of the binary for a repository that has no pin, or one for another version.

use std::env;

use awl_compile::settings::{BinarySource, RuntimePin};

use super::{RELEASES, VERSION, fetch, settings, store};
use crate::remote::Memo;
use crate::{Checkout, Error, Hub};

#[derive(Default)]
pub struct Supply {
    urls: Vec<String>,
    /// The user's clone, if they stand in one.
    checkout: Option<Checkout>,
    /// The remote to which a binary may be pushed. A fleet has none.
    remote: Option<String>,
    essential: bool,
    dry_run: bool,
    fetched: Memo<Vec<String>, RuntimePin>,
}

impl Supply {
    /// `urls` is a mirror that the user named, which comes before all else.
    pub fn new(urls: Vec<String>, checkout: Option<Checkout>) -> Self {
        Self { urls, checkout, ..Self::default() }
    }

    /// Lets a source build publish itself to this remote of the checkout. A dry run works out the pin and pushes nothing.
    #[must_use]
    pub fn publishing_to(self, remote: &str, dry_run: bool) -> Self {
        Self { remote: Some(remote.into()), dry_run, ..self }
    }

    /// For a pull request, whose workflows must run once it is merged, with no `awl init` to follow.
    #[must_use]
    pub fn essential(self) -> Self {
        Self { essential: true, ..self }
    }

    pub(crate) fn is_essential(&self) -> bool {
        self.essential || !self.urls.is_empty()
    }

    /// The pin to write, or `None` if `current` will do.
    pub(crate) fn pin(
        &self,
        hub: &Hub,
        current: Option<&RuntimePin>,
        offline: bool,
    ) -> Result<Option<RuntimePin>, Error> {
        if self.urls.is_empty() && current.is_some_and(|pin| pin.version == VERSION) {
            return Ok(None);
        }
        if offline {
            return Err(Error::Offline("the source of the awl binary".into()));
        }
        let download = |urls: Vec<String>| self.fetched.get(urls.clone(), || fetch(&urls)).map(Some);
        if !self.urls.is_empty() {
            return download(self.urls.clone());
        }
        // Those who chose a mirror or their own repository may have runners that reach nothing else.
        let old_urls = current.and_then(urls_of);
        if let Some((old, urls)) = current.zip(old_urls.as_ref())
            && urls.iter().all(|url| url.contains(&old.version))
        {
            let moved =
                |url: &String| url.rsplit_once(&old.version).map(|(start, end)| format!("{start}{VERSION}{end}"));
            return download(urls.iter().filter_map(moved).collect());
        }
        let keeps_its_own = current.is_some() && old_urls.is_none();
        match self.checkout.as_ref().zip(self.remote.as_ref()) {
            Some((checkout, remote)) if RELEASES.is_none() || keeps_its_own => {
                if !remote.contains("://") {
                    checkout.remote_url(remote)?;
                }
                let binary = env::current_exe().map_err(Error::file("this program"))?;
                store(hub, checkout, remote, &binary, !self.dry_run).map(Some)
            }
            _ => match self
                .checkout
                .as_ref()
                .map(|checkout| settings(&checkout.files()))
                .transpose()?
                .and_then(|own| own.runtime)
            {
                Some(own) if own.version == VERSION && urls_of(&own).is_some() => Ok(Some(own)),
                _ => download(Vec::new()),
            },
        }
    }
}

/// Its addresses, if it has nothing but addresses.
fn urls_of(pin: &RuntimePin) -> Option<Vec<String>> {
    let url = |source: &BinarySource| if let BinarySource::Url(url) = source { Some(url.clone()) } else { None };
    pin.binaries.values().map(|binary| url(&binary.source)).collect()
}
