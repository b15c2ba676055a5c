//! Catalogs and contracts in the form that steps use. Each version is compiled once, stored beside its document, and
//! cached by content, so a cache entry cannot be stale.

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use quick_cache::{Weighter, sync::Cache};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use vouch_core::{Digest, StepError, Workspace, ports::BlobRef};
use vouch_invoices::{
    CATALOG_VERSION, CatalogHeader, CatalogOptions, Content, Contract, READER_VERSION, Terms, compile_catalog,
    read_contract,
};
use vouch_jobs::{
    documents::{self, Pinned},
    store::{Payload, Store, from_json, to_json},
};

use super::{TRANSFERS, cite};
use crate::{Tools, compute::compute};

const COMPILE_LOCKS: u8 = 16;

#[derive(Serialize, Deserialize)]
struct CatalogIndex {
    header: CatalogHeader,
    shards: Vec<BlobRef>,
}

/// The output of the terms step: where the compiled catalogs and the validated contracts are.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredTerms {
    pub catalogs: Vec<BlobRef>,
    pub contracts: Vec<BlobRef>,
}

pub(super) struct LoadedTerms {
    pub terms: Terms,
    /// By catalog, then by shard.
    pub shards: Vec<Vec<BlobRef>>,
    stored_bytes: usize,
}

#[derive(Clone)]
struct BySize;

impl<K> Weighter<K, Bytes> for BySize {
    fn weight(&self, _: &K, shard: &Bytes) -> u64 {
        shard.len() as u64 + 256
    }
}

impl<K> Weighter<K, Arc<LoadedTerms>> for BySize {
    fn weight(&self, _: &K, loaded: &Arc<LoadedTerms>) -> u64 {
        2 * loaded.stored_bytes as u64 + 1024
    }
}

pub(super) struct Prices {
    tools: Arc<Tools>,
    terms: Cache<(Workspace, Digest), Arc<LoadedTerms>, BySize>,
    shards: Cache<(Workspace, Digest), Bytes, BySize>,
    /// Jobs that bring the same new document take turns, and all but the first find it compiled.
    compiling: [Mutex<()>; COMPILE_LOCKS as usize],
}

impl Prices {
    pub fn new(tools: Arc<Tools>) -> Self {
        let cache_bytes = tools.cache_bytes;
        // A low estimate of entries keeps each cache in one piece, so that a large entry fits.
        let (terms, shards) =
            (Cache::with_weighter(32, cache_bytes, BySize), Cache::with_weighter(32, cache_bytes, BySize));
        Self { tools, terms, shards, compiling: Default::default() }
    }

    pub async fn compile_catalogs(&self, store: &Store, catalogs: &[Pinned]) -> Result<Vec<BlobRef>, StepError> {
        let compile = |catalog: Pinned, content: Content| async move {
            let (folder, bytes) = (catalog.folder(), catalog.bytes);
            let work = move || {
                let options = CatalogOptions {
                    supplier: catalog.supplier.as_deref(),
                    price_column: catalog.price_column.as_deref(),
                };
                compile_catalog(&cite(&catalog), options, &content)
            };
            let compiled = compute(bytes, work).await.map_err(StepError::permanent)?;
            let puts: Vec<_> = compiled.shards.into_iter().map(|shard| store.put_blob(&folder, shard.into())).collect();
            let shards = stream::iter(puts).buffered(TRANSFERS).try_collect().await?;
            Ok(to_json(&CatalogIndex { header: compiled.header, shards }))
        };
        self.derive(store, catalogs, &format!("catalog-{CATALOG_VERSION}"), compile).await
    }

    pub async fn read_contracts(&self, store: &Store, contracts: &[Pinned]) -> Result<Vec<BlobRef>, StepError> {
        let read = |contract: Pinned, content: Content| {
            compute(contract.bytes, move || {
                Ok(to_json(&read_contract(&cite(&contract), &content).map_err(StepError::permanent)?))
            })
        };
        self.derive(store, contracts, &format!("contract-{READER_VERSION}"), read).await
    }

    async fn derive<Made>(
        &self,
        store: &Store,
        sources: &[Pinned],
        tool: &str,
        make: impl Fn(Pinned, Content) -> Made,
    ) -> Result<Vec<BlobRef>, StepError>
    where
        Made: Future<Output = Result<Box<serde_json::value::RawValue>, StepError>>,
    {
        let mut blobs = Vec::new();
        for (source, known) in sources.iter().zip(documents::derived(store, sources, tool).await?) {
            if let Some(blob) = known {
                blobs.push(blob);
                continue;
            }
            let _turn = self.compiling[usize::from(source.sha256.shard(COMPILE_LOCKS))].lock().await;
            blobs.push(match documents::derived(store, std::slice::from_ref(source), tool).await?.pop().flatten() {
                Some(blob) => blob,
                None => {
                    let opened = self.tools.open_stored(store, source).await?;
                    let content =
                        opened.map_err(|fault| StepError::Permanent(format!("{}: {fault}", source.document_id)))?;
                    let made = make(source.clone(), content).await?;
                    documents::keep_derived(store, source, tool, made).await?
                }
            });
        }
        Ok(blobs)
    }

    /// `stored` holds a [`StoredTerms`].
    pub async fn terms(&self, store: &Store, stored: &Payload) -> Result<Arc<LoadedTerms>, StepError> {
        let load = async {
            let StoredTerms { catalogs, contracts } = store.parse(stored).await?;
            let fetches: Vec<_> = catalogs.iter().chain(&contracts).map(|blob| store.blob(blob)).collect();
            let mut catalog_json: Vec<Bytes> = stream::iter(fetches).buffered(TRANSFERS).try_collect().await?;
            let stored_bytes = catalog_json.iter().map(Bytes::len).sum();
            let contract_json = catalog_json.split_off(catalogs.len());
            compute(stored_bytes, move || {
                let indexes: Vec<CatalogIndex> =
                    catalog_json.iter().map(|json| from_json(json)).collect::<Result<_, _>>()?;
                let contracts: Vec<Contract> =
                    contract_json.iter().map(|json| from_json(json)).collect::<Result<_, _>>()?;
                let (headers, shards) = indexes.into_iter().map(|index| (index.header, index.shards)).unzip();
                let terms = Terms::new(contracts, headers).map_err(StepError::permanent)?;
                Ok(Arc::new(LoadedTerms { terms, shards, stored_bytes }))
            })
            .await
        };
        self.terms.get_or_insert_async(&(store.workspace().clone(), stored.digest()), load).await
    }

    pub async fn shard(&self, store: &Store, shard: &BlobRef) -> Result<Bytes, StepError> {
        Ok(self
            .shards
            .get_or_insert_async(&(store.workspace().clone(), shard.sha256.clone()), store.blob(shard))
            .await?)
    }
}
