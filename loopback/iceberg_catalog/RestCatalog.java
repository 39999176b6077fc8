// Serves Iceberg's own REST catalog on loopback. It keeps the tables' metadata in memory, and
// clients write all other files. Arguments: the port, and the warehouse's location.
import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

public class RestCatalog {
    public static void main(String[] arguments) throws Exception {
        var catalog = new InMemoryCatalog();
        catalog.initialize("test", Map.of("warehouse", arguments[1]));
        var handler = new ServletContextHandler();
        var servlet = new RESTCatalogServlet(new RESTCatalogAdapter(catalog));
        handler.addServlet(new ServletHolder(servlet), "/*");
        var server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
        server.setHandler(handler);
        server.start();
        server.join();
    }
}
