// Compares a design with the vectors that `sapphire-sim vectors` wrote to this folder:
//
//     iverilog -o testbench sapphire_testbench.v example_design.v && vvp testbench
//
// It prints PASS, or FAIL at the first difference. These may follow `vvp testbench`:
//
//     +all        The design must accept every instruction, and hold every place.
//     +no_cycles  Compare the values alone.
//     +quick      Look for stray writes to the cache only at the end of the run.
//
// Junk is x, so the simulator must have four states. The manual's rtl.md describes the ports.
`timescale 1ns / 1ps

module sapphire_testbench;
  `include "vectors.vh"

  localparam KNOWN_FORMAT = 1;

  reg clk = 0, reset = 1, write = 0, start = 0;
  reg [19:0] place = 0;
  reg [31:0] write_data = 0, word = 0;
  reg [159:0] prefixes = 0;
  wire [31:0] read_data;
  wire holds, accepts, done;

  sapphire_design dut (
      .clk(clk), .reset(reset),
      .place(place), .write(write), .write_data(write_data), .read_data(read_data), .holds(holds),
      .word(word), .prefixes(prefixes), .accepts(accepts), .start(start), .done(done)
  );

  reg [31:0] words[0:WORDS-1];
  reg [31:0] expected[0:PLACES-1];
  reg [159:0] steps[0:STEPS-1];
  reg [63:0] changes[0:CHANGES-1];

  // These are the fields of the step at hand.
  reg [15:0] position, address;
  reg [3:0] word_count;
  reg [11:0] change_count;
  reg [47:0] cycles;
  reg [63:0] total_cycles;

  reg all, no_cycles, quick;
  reg ended = 0;
  reg [63:0] taken, values_compared = 0;
  integer step, first_change = 0, instructions = 0, instructions_compared = 0;

  // Inputs change, and outputs are sampled, half a cycle after the rising edge.
  task tick;
    begin
      #5 clk = 1;
      #5 clk = 0;
    end
  endtask

  task stop;
    $fatal(1, "the design did not pass");
  endtask

  // ---- Messages

  task begin_failure;
    reg [8*SOURCE_BYTES-1:0] line;
    integer file, got;
    if (ended) begin
      $display("FAIL at the end of the run. Leave out +quick to find the instruction");
    end else begin
      file = $fopen("source.txt", "r");
      got = $fgetc(file);
      while (got != "\n" && got != -1) got = $fgetc(file);
      repeat (position + 1) got = $fgets(line, file);
      $fclose(file);
      $display("FAIL at instruction %0d of the run (address %0d, word %h, from cycle %0d)",
               instructions, address, word, total_cycles - cycles);
      $write("  %0s", line);
    end
  endtask

  task name_place;
    if (place < CACHE_ENTRIES && expected[PLACE_N] == 0) $write("  cache entry %0d", place);
    else if (place < CACHE_ENTRIES)
      $write("  polynomial %0d, coefficient %0d (cache entry %0d)",
             place / expected[PLACE_N], place % expected[PLACE_N], place);
    else if (place < PLACE_R1) $write("  r0, word %0d", place - PLACE_R0);
    else if (place < PLACE_REG) $write("  r1, word %0d", place - PLACE_R1);
    else
      case (place)
        PLACE_REG: $write("  reg");
        PLACE_TMP: $write("  tmp");
        PLACE_C0: $write("  c0");
        PLACE_C1: $write("  c1");
        PLACE_FLAG: $write("  flag");
        PLACE_N: $write("  n");
        PLACE_Q: $write("  q");
        PLACE_GATES: $write("  gates");
        PLACE_PC: $write("  pc");
      endcase
  endtask

  // ---- The files

  task refuse_file(input [8*11-1:0] name, input [8*64-1:0] fault);
    begin
      $display("FAIL: %0s %0s", name, fault);
      stop;
    end
  endtask

  task check_file(input [8*11-1:0] name);
    integer file, got, version;
    reg [31:0] id;
    begin
      file = $fopen(name, "r");
      if (file == 0) refuse_file(name, "is missing: run this in the folder of the vectors");
      got = $fscanf(file, "// sapphire-sim vectors %d, id %h", version, id);
      $fclose(file);
      if (got != 2 || id !== ID)
        refuse_file(name, "is of another export than vectors.vh was: compile again");
    end
  endtask

  // $readmemh only warns of a short file, and leaves x, which would let any value pass.
  task read_files;
    begin
      if (FORMAT != KNOWN_FORMAT) refuse_file("vectors.vh", "has a format that is not known here");
      check_file("program.hex");
      check_file("state.hex");
      check_file("steps.hex");
      check_file("changes.hex");
      check_file("source.txt");
      $readmemh("program.hex", words);
      $readmemh("state.hex", expected);
      $readmemh("steps.hex", steps);
      $readmemh("changes.hex", changes);
      if (^words[WORDS-1] === 1'bx) refuse_file("program.hex", "is cut off");
      if (^expected[PLACES-1] === 1'bx) refuse_file("state.hex", "is cut off");
      if (^steps[STEPS-1] === 1'bx) refuse_file("steps.hex", "is cut off");
      if (^changes[CHANGES-1][63:32] === 1'bx) refuse_file("changes.hex", "is cut off");
    end
  endtask

  // ---- The state

  task write_place(input [19:0] which);
    if (expected[which] !== 32'bx) begin
      {place, write_data, write} = {which, expected[which], 1'b1};
      tick;
      write = 0;
    end
  endtask

  task compare_place(input [19:0] which, input is_result);
    if (expected[which] !== 32'bx) begin
      place = which;
      tick;
      if (holds === 1'b1) begin
        values_compared = values_compared + 1;
        if (read_data !== expected[which]) begin
          begin_failure;
          name_place;
          $write(": expected %0d ('h%0h), got %0d ('h%0h)",
                 expected[which], expected[which], read_data, read_data);
          if (!is_result) $write(", by a stray write");
          $display;
          stop;
        end
      end else if (holds !== 1'b0 || all || is_result && !is_next_address(which)) begin
        begin_failure;
        name_place;
        $display(": expected %0d ('h%0h), but `holds` is %b",
                 expected[which], expected[which], holds);
        stop;
      end
    end
  endtask

  // A unit needs no program counter, unless it takes a branch.
  function is_next_address(input [19:0] which);
    is_next_address = which == PLACE_PC && expected[PLACE_PC] == address + word_count;
  endfunction

  task compare_from(input [19:0] first);
    integer each;
    for (each = first; each <= PLACE_PC; each = each + 1) compare_place(each, 0);
  endtask

  localparam EXPECT = 0, WRITE = 1, COMPARE = 2;

  task for_each_change(input [1:0] action);
    integer change, each;
    reg [19:0] first;
    reg [11:0] count;
    reg [31:0] value;
    for (change = 0; change < change_count; change = change + 1) begin
      {first, count, value} = changes[first_change+change];
      for (each = first; each < first + count; each = each + 1)
        case (action)
          EXPECT: expected[each] = value;
          WRITE: write_place(each);
          COMPARE: compare_place(each, 1);
        endcase
    end
  endtask

  // ---- The instructions

  task offer_instruction;
    integer each;
    begin
      instructions = instructions + 1;
      word = words[address+word_count-1];
      prefixes = 0;
      for (each = address; each < address + word_count - 1; each = each + 1)
        prefixes[32*words[each][27:24]+:32] = words[each];
      tick;
      if (accepts !== 1'b1 && (accepts !== 1'b0 || all)) begin
        begin_failure;
        $display("  `accepts` is %b", accepts);
        stop;
      end
    end
  endtask

  task run_instruction;
    begin
      start = 1;
      tick;
      start = 0;
      for (taken = 1; done !== 1'b1; taken = taken + 1) begin
        if (taken >= 100 * cycles + 1000) begin
          begin_failure;
          $display("  cycles: expected %0d, but `done` is still %b after %0d", cycles, done, taken);
          stop;
        end
        tick;
      end
      for_each_change(COMPARE);
      compare_from(quick ? CACHE_ENTRIES : 0);
      if (!no_cycles && taken != cycles) begin
        begin_failure;
        $display("  cycles: expected %0d, got %0d", cycles, taken);
        stop;
      end
      instructions_compared = instructions_compared + 1;
    end
  endtask

  initial begin : run
    integer each;
    all = $test$plusargs("all");
    no_cycles = $test$plusargs("no_cycles");
    quick = $test$plusargs("quick");
    read_files;
    repeat (2) tick;
    reset = 0;
    for (each = 0; each < PLACES; each = each + 1) write_place(each);

    for (step = 0; step < STEPS; step = step + 1) begin
      {position, address, word_count, change_count, cycles, total_cycles} = steps[step];
      for_each_change(EXPECT);
      if (word_count != 0) offer_instruction;
      // The host writes the results of whatever the design does not do itself.
      if (word_count != 0 && accepts) run_instruction;
      else for_each_change(WRITE);
      first_change = first_change + change_count;
    end

    if (instructions_compared == 0 || values_compared == 0) begin
      $display("FAIL: nothing was compared. The design accepted %0d of %0d instructions%0s",
               instructions_compared, instructions,
               instructions_compared == 0 ? "" : ", and holds no place");
      stop;
    end
    ended = 1;
    if (quick) compare_from(0);
    $write("PASS on %0s: compared %0d of %0d instructions",
           CHIP, instructions_compared, instructions);
    if (no_cycles) $write(", without their cycles");
    $display;
    $finish(0);
  end
endmodule
