import java.lang.reflect.Method;
import java.sql.*;
import java.util.*;

/** Uses a Flight SQL server as a JDBC tool would, and prints a line for each step. */
public class JdbcTour {
    static void show(String step, ResultSet rows, String... columns) throws SQLException {
        List<String> cells = new ArrayList<>();
        while (rows.next()) {
            for (String column : columns) {
                cells.add(String.valueOf(rows.getObject(column)));
            }
        }
        rows.close();
        System.out.println(step + ": " + String.join(" ", cells));
    }

    static void ask(Connection connection, String step, String text, Object value)
            throws SQLException {
        try (PreparedStatement prepared = connection.prepareStatement(text)) {
            prepared.setObject(1, value);
            show(step, prepared.executeQuery(), "x");
        }
    }

    static void askEverything(DatabaseMetaData about) {
        List<String> failed = new ArrayList<>();
        for (Method question : DatabaseMetaData.class.getMethods()) {
            try {
                if (question.getParameterCount() == 0
                        && question.invoke(about) instanceof ResultSet rows) {
                    rows.close();
                }
            } catch (ReflectiveOperationException | SQLException failure) {
                failed.add(question.getName());
            }
        }
        System.out.println("unanswered: " + String.join(" ", failed));
    }

    public static void main(String[] arguments) {
        try {
            tour(arguments[0], arguments[1]);
        } catch (SQLException | RuntimeException failure) {
            failure.printStackTrace();
            System.exit(1); // the driver's threads would keep the process alive
        }
    }

    static void tour(String url, String token) throws SQLException {
        try (Connection connection = DriverManager.getConnection(url, "ann", token);
                Statement statement = connection.createStatement()) {
            DatabaseMetaData about = connection.getMetaData();
            System.out.println("product: " + about.getDatabaseProductName());
            askEverything(about);
            show("tables", about.getTables(null, null, "peo%", null), "TABLE_NAME", "TABLE_TYPE");
            show("columns", about.getColumns(null, null, "people", "%"), "COLUMN_NAME", "DATA_TYPE");
            show("keys", about.getPrimaryKeys(null, null, "people"), "COLUMN_NAME");
            show("sql", statement.executeQuery("SELECT name, score FROM people"), "name", "score");
            show("esql", statement.executeQuery("FROM n | STATS total = SUM(n)"), "total");
            show("warned", statement.executeQuery("ROW x = 1 / 0"), "x");

            PreparedStatement prepared = connection.prepareStatement(
                    "SELECT age FROM people WHERE age > ? AND name <> ? AND born < ? LIMIT ?");
            prepared.setString(2, "nobody");
            prepared.setTimestamp(3, Timestamp.valueOf("2000-01-01 00:00:00"));
            prepared.setInt(4, 5);
            for (int age : new int[] {10, 40}) {
                prepared.setInt(1, age);
                show("older than " + age, prepared.executeQuery(), "age");
            }
            prepared.setDouble(1, 30.5);
            show("older than 30.5", prepared.executeQuery(), "age");
            prepared.setLong(1, (1L << 53) + 1);
            try {
                prepared.executeQuery();
            } catch (RuntimeException failure) {
                System.out.println("refused past 2^53: " + failure.getMessage().contains("2^53"));
            }
            prepared.close();
            ask(connection, "not 31.5", "SELECT COUNT(*) AS x FROM people WHERE age <> ?", 31.5);
            ask(connection, "halved", "ROW n = 31 | EVAL x = n / ?", 2);
            ask(connection, "as text", "SELECT CAST(? AS BIGINT) AS x", "9007199254740993");
            try {
                statement.executeQuery("SELECT nmae FROM people");
            } catch (SQLException failure) {
                System.out.println("hinted: " + failure.getMessage().contains("did you mean"));
            }
        }
    }
}
