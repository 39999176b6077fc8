import java.nio.file.Path;
import org.elasticsearch.common.logging.LogConfigurator;
import org.elasticsearch.common.settings.Settings;
import org.elasticsearch.env.Environment;
import org.elasticsearch.node.Node;

/** Runs Elasticsearch from its jars alone, which come without the distribution's launcher. */
public class Launcher {
    public static void main(String[] arguments) throws Exception {
        for (var method : LogConfigurator.class.getMethods()) {
            if (method.getName().equals("configureESLogging")) { // from version 8
                method.invoke(null);
            }
        }
        Settings settings = Settings.builder().loadFromPath(Path.of(arguments[0])).build();
        LogConfigurator.configureWithoutConfig(settings);
        new Node(new Environment(settings, null)).start();
        Thread.currentThread().join();
    }
}
