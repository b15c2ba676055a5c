//! Catalogs and contracts in the form that steps use. Each version is compiled once, stored beside its document, and
//! cached by content, so a cache entry cannot be stale.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use quick_cache::{Weighter, sync::Cache};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use vouch_core::{Digest, StepError, Workspace, ports::BlobRef};
use vouch_invoices::{
    CATALOG_VERSION, CatalogHeader, CatalogOptions, CompiledCatalog, Contract, ContractReading, READER_VERSION,
    SourceId, Terms, compile_catalog, read_contract,
};
use vouch_jobs::{
    compute,
    documents::{self, Pinned},
    store::{Payload, Store, from_json, to_json},
};

use super::{TRANSFERS, cite};
use crate::{Tools, files::Opened};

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
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mappings: BTreeMap<String, SourceId>,
    pub contracts: Vec<BlobRef>,
    /// Those of them that are verified are among `contracts`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prose: Vec<ContractReading>,
}

pub(super) struct LoadedTerms {
    pub terms: Terms,
    pub prose: Vec<ContractReading>,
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
        let index = |catalog: Pinned, opened: Opened| async move {
            let (folder, compiled) = (catalog.folder(), compile(catalog, opened, false).await?);
            let puts: Vec<_> = compiled.shards.into_iter().map(|shard| store.put_blob(&folder, shard.into())).collect();
            let shards = stream::iter(puts).buffered(TRANSFERS).try_collect().await?;
            Ok(Some(to_json(&CatalogIndex { header: compiled.header, shards })))
        };
        Ok(self
            .derive(store, catalogs, &format!("catalog-{CATALOG_VERSION}"), index)
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    pub async fn owner(&self, store: &Store, catalog: &Pinned) -> Result<String, StepError> {
        let compiled = self.compile_catalogs(store, std::slice::from_ref(catalog)).await?.remove(0);
        Ok(from_json::<CatalogIndex>(&self.shard(store, &compiled).await?)?.header.owner().to_owned())
    }

    /// The list for a search by likeness. It is made when a model first needs it.
    pub async fn products(&self, store: &Store, catalog: &Pinned) -> Result<Bytes, StepError> {
        let list = |catalog: Pinned, opened: Opened| async move {
            let (folder, compiled) = (catalog.folder(), compile(catalog, opened, true).await?);
            Ok(Some(to_json(&store.put_blob(&folder, compiled.products.into()).await?)))
        };
        let made =
            self.derive(store, std::slice::from_ref(catalog), &format!("products-{CATALOG_VERSION}"), list).await?;
        let Some(pointer) = made.into_iter().flatten().next() else { return Ok(Bytes::new()) };
        self.shard(store, &from_json(&self.shard(store, &pointer).await?)?).await
    }

    /// `None` for each contract that is not in JSON.
    pub async fn read_contracts(&self, store: &Store, contracts: &[Pinned]) -> Result<Vec<Option<BlobRef>>, StepError> {
        let read = |contract: Pinned, opened: Opened| {
            compute(contract.bytes, move || {
                let read = opened.ok().and_then(|content| read_contract(&cite(&contract), &content));
                Ok(read.transpose().map_err(StepError::permanent)?.as_ref().map(to_json))
            })
        };
        self.derive(store, contracts, &format!("contract-{READER_VERSION}"), read).await
    }

    async fn derive<Made>(
        &self,
        store: &Store,
        sources: &[Pinned],
        tool: &str,
        make: impl Fn(Pinned, Opened) -> Made,
    ) -> Result<Vec<Option<BlobRef>>, StepError>
    where
        Made: Future<Output = Result<Option<Box<serde_json::value::RawValue>>, StepError>>,
    {
        // One version may be read by several remembered headings in turn.
        let tool = |source: &Pinned| {
            source.price_column.iter().fold(tool.to_owned(), |tool, heading| format!("{tool}-{}", Digest::of(heading)))
        };
        let mut blobs = documents::derived(store, sources, tool).await?;
        for (source, blob) in sources.iter().zip(&mut blobs) {
            if blob.is_some() {
                continue;
            }
            let _turn = self.compiling[usize::from(source.sha256.shard(COMPILE_LOCKS))].lock().await;
            *blob = documents::find_derived(store, source, &tool(source)).await?;
            if blob.is_none()
                && let Some(made) = make(source.clone(), self.tools.open_stored(store, source).await?).await?
            {
                *blob = Some(documents::keep_derived(store, source, &tool(source), made).await?);
            }
        }
        Ok(blobs)
    }

    /// `stored` holds a [`StoredTerms`].
    pub async fn terms(&self, store: &Store, stored: &Payload) -> Result<Arc<LoadedTerms>, StepError> {
        let load = async {
            let StoredTerms { catalogs, mappings, contracts, prose } = store.parse(stored).await?;
            let fetches: Vec<_> = catalogs.iter().chain(&contracts).map(|blob| store.blob(blob)).collect();
            let mut catalog_json: Vec<Bytes> = stream::iter(fetches).buffered(TRANSFERS).try_collect().await?;
            let stored_bytes = catalog_json.iter().map(Bytes::len).sum();
            let contract_json = catalog_json.split_off(catalogs.len());
            compute(stored_bytes, move || {
                let indexes: Vec<CatalogIndex> =
                    catalog_json.iter().map(|json| from_json(json)).collect::<Result<_, _>>()?;
                let contracts: Vec<Contract> =
                    contract_json.iter().map(|json| from_json(json)).collect::<Result<_, _>>()?;
                let cite = |header: CatalogHeader| CatalogHeader {
                    remembered: mappings.get(&header.document.id).cloned(),
                    ..header
                };
                let (headers, shards) = indexes.into_iter().map(|index| (cite(index.header), index.shards)).unzip();
                let terms = Terms::new(contracts, headers).map_err(StepError::permanent)?;
                Ok(Arc::new(LoadedTerms { terms, prose, shards, stored_bytes }))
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

async fn compile(catalog: Pinned, opened: Opened, lists_products: bool) -> Result<CompiledCatalog, StepError> {
    let content = opened.map_err(|fault| StepError::Permanent(format!("{}: {fault}", catalog.document_id)))?;
    let compiled = compute(catalog.bytes, move || {
        let (supplier, price_column) = (catalog.supplier.as_deref(), catalog.price_column.as_deref());
        compile_catalog(&cite(&catalog), CatalogOptions { supplier, price_column, lists_products }, &content)
    });
    compiled.await.map_err(StepError::permanent)
}
