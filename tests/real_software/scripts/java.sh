# needs: javac java
# The JVM finds null references, full stacks and safepoints with its own SIGSEGV handler.
cat >Main.java <<'END'
import java.util.stream.*;

public class Main {
    static int recurse() { return recurse() + 1; }

    public static void main(String[] arguments) throws Exception {
        int nulls = 0;
        for (int i = 0; i < 200000; i++) {
            String text = i % 50000 == 49999 ? null : "text";
            try { text.length(); } catch (NullPointerException e) { nulls++; }
        }
        System.out.println(nulls);
        try { recurse(); } catch (StackOverflowError e) { System.out.println("deep"); }
        System.out.println(IntStream.range(0, 200000).parallel().boxed()
            .collect(Collectors.groupingBy(i -> i % 5, Collectors.counting())));
        System.gc();
        System.out.println(new ProcessBuilder("true").start().waitFor());
    }
}
END
javac -J-XX:-UsePerfData Main.java
java -XX:-UsePerfData -Xmx128m Main
