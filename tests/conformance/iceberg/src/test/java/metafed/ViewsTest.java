package metafed;

import java.io.IOException;
import java.util.Map;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.view.ViewCatalogTests;
import org.junit.jupiter.api.AfterEach;

class ViewsTest extends ViewCatalogTests<RESTCatalog> {
  private final RESTCatalog catalog = CatalogUnderTest.connect("views", Map.of());

  @AfterEach
  void empty() throws IOException {
    CatalogUnderTest.emptyAndClose(catalog);
  }

  @Override
  protected RESTCatalog catalog() {
    return catalog;
  }

  @Override
  protected Catalog tableCatalog() {
    return catalog;
  }

  @Override
  protected boolean requiresNamespaceCreate() {
    return true;
  }

  @Override
  protected boolean supportsServerSideRetry() {
    return true;
  }
}
