import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.functions.PatternProcessFunction;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;

/**
 * Runs three-type rules as one job of Flink CEP, on events in memory. The arguments are two CSV
 * files, of the events and of the rules. Each line of input, "plain ROWS" or "filtered ROWS", runs
 * a job. Its answer is the seconds from the first event to the last operator's end, and for each
 * rule the number of matches and the sums of their first and last times.
 */
public class RulesOnFlink {
  /** A POJO, so that Flink needs no Kryo. The library asks for equals and hashCode. */
  public static class Event {
    public long ts;
    public long account;
    public String type;
    public double amount;

    static Event of(String line) {
      String[] cells = line.split(",");
      Event event = new Event();
      event.ts = Long.parseLong(cells[0]);
      event.account = Long.parseLong(cells[1]);
      event.type = cells[2].intern();
      event.amount = Double.parseDouble(cells[3]);
      return event;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Event event && event.ts == ts;
    }

    @Override
    public int hashCode() {
      return Long.hashCode(ts);
    }
  }

  static Event[] events;
  static AtomicLongArray digests;
  static volatile long started;
  static final AtomicLong ended = new AtomicLong();

  static class Digest extends PatternProcessFunction<Event, Long> {
    final int at;

    Digest(int rule) {
      at = 3 * rule;
    }

    @Override
    public void processMatch(Map<String, List<Event>> match, Context context, Collector<Long> out) {
      digests.incrementAndGet(at);
      digests.addAndGet(at + 1, match.get("A").get(0).ts);
      digests.addAndGet(at + 2, match.get("C").get(0).ts);
    }

    @Override
    public void close() {
      ended.accumulateAndGet(System.nanoTime(), Math::max);
    }
  }

  static SimpleCondition<Event> above(String type, String threshold) {
    double low = Double.parseDouble(threshold);
    return SimpleCondition.of(event -> event.type.equals(type) && event.amount > low);
  }

  static Event emit(long row) {
    if (row == 0) started = System.nanoTime();
    return events[(int) row];
  }

  static void run(List<String> rules, boolean filtered, int rows) throws Exception {
    Configuration settings = new Configuration().set(PipelineOptions.OBJECT_REUSE, true);
    int cores = Runtime.getRuntime().availableProcessors();
    var job = StreamExecutionEnvironment.createLocalEnvironment(cores, settings);
    var times = WatermarkStrategy.<Event>forMonotonousTimestamps();
    DataStream<Event> keyed =
        job.fromSequence(0, rows - 1)
            .setParallelism(1)
            .map(RulesOnFlink::emit)
            .setParallelism(1)
            .assignTimestampsAndWatermarks(times.withTimestampAssigner((event, t) -> event.ts))
            .keyBy(event -> event.account);
    DataStream<Event> shuffled = filtered ? keyed.map(event -> event) : null;
    for (int number = 0; number < rules.size(); number++) {
      String[] rule = rules.get(number).split(",");
      var a = above(rule[0], rule[3]);
      var b = above(rule[1], rule[4]);
      var c = above(rule[2], rule[5]);
      Pattern<Event, Event> pattern =
          Pattern.<Event>begin("A").where(a).followedBy("B").where(b).followedBy("C").where(c);
      DataStream<Event> input = keyed;
      if (filtered) { // One shuffle for all rules, and each gets only the events that it can bind.
        var own = shuffled.filter(event -> a.filter(event) || b.filter(event) || c.filter(event));
        input = DataStreamUtils.reinterpretAsKeyedStream(own, event -> event.account);
      }
      CEP.pattern(input, pattern.within(Duration.ofSeconds(Long.parseLong(rule[6]))))
          .process(new Digest(number))
          .sinkTo(new DiscardingSink<>());
    }
    digests = new AtomicLongArray(3 * rules.size());
    job.execute();
    System.out.println("[" + (ended.get() - started) / 1e9 + ", " + digests + "]");
  }

  public static void main(String[] files) throws Exception {
    events = Files.lines(Path.of(files[0])).map(Event::of).toArray(Event[]::new);
    List<String> rules = Files.readAllLines(Path.of(files[1]));
    for (Scanner orders = new Scanner(System.in); orders.hasNext(); ) {
      run(rules, orders.next().equals("filtered"), orders.nextInt());
    }
  }
}
