import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.tools.ToolProvider;

/** Compiles each folder's program in one JVM, because starting javac costs more than the compiling. */
public class BuildEach {
    public static void main(String[] folders) throws Exception {
        var compiler = ToolProvider.getSystemJavaCompiler();
        var silence = OutputStream.nullOutputStream();
        for (var folder : folders) {
            int status = compiler.run(null, silence, silence, "-proc:none", "-encoding", "UTF-8",
                    "-cp", folder, "-d", folder, folder + "/Solution.java", folder + "/Main.java");
            if (status == 0) {
                Files.createFile(Path.of(folder, "built"));
            }
        }
    }
}
