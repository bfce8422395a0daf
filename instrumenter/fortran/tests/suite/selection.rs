//! What `--select auto` takes.

use expect_test::expect;

use crate::support::check_unit;

#[test]
fn small_procedures_stay_inlinable() {
    check_unit(
        "a.f90 --auto",
        "
elemental real function square(x)
  square = x * x
end
subroutine cross(a, b)
  real a(3), b(3)
  do i = 1, 3
    a(i) = b(i)
  end do
  a = 2 * a
  if (a(1) < 0) print *, 'negative'
end
subroutine clear(a, n)
  real a(n)
  a = 0
end
subroutine driver
  call first
  call other
end",
        expect![[r#"
            square_ 1-3 small
            cross_ 4-11 small
              do #0 6-8 small
              if #1 10-10
                then #2 10-10
            clear_ 12-15 probed
            driver_ 16-19 probed
              first -> first_ small
              other -> other_ small
        "#]],
    );
}

#[test]
fn a_jump_back_is_no_loop_in_a_function_of_scalars() {
    check_unit(
        "a.f90 --auto",
        "
function draw(i)
1 i = mod(i * 891, 1000)
  if (i == 0) goto 1
  draw = i
end
function total(a, i)
  real a(*)
1 i = i - 1
  if (a(i) > 0) goto 1
  total = i
end",
        expect![[r#"
            draw_ 1-5 small
              1:
              if #1 3-3
                then #2 3-3
                  goto Goto(["1"])
            total_ 6-11 probed
              1:
              if #1 9-9
                then #2 9-9
                  goto Goto(["1"])
        "#]],
    );
}

#[test]
fn a_loop_is_taken_where_it_says_more_than_its_procedure() {
    check_unit(
        "a.f90 --auto",
        "
subroutine only(n)
  if (n > 9) then
    do i = 1, n; call t; end do
  else
    do i = 1, n; call u; end do
  end if
end
subroutine phases(a, n)
  real a(n)
  do i = 1, n; a(i) = 0; end do
  do i = 1, n; call t; end do
  do i = 1, n; call u; end do
end",
        expect![[r#"
            only_ 1-7 probed
              if #0 2-6
                then #1 2-3
                  do #2 3-3 small
                    t -> t_ small
                else #4 4-5
                  do #5 5-5 small
                    u -> u_ small
            phases_ 8-13 probed
              do #0 10-10 small
              do #1 11-11 probed
                t -> t_ small
              do #3 12-12 probed
                u -> u_ small
        "#]],
    );
}

#[test]
fn calls_are_taken_in_the_main_program() {
    check_unit(
        "a.f90 --auto",
        "
program p
  call start_timer('all')
  do step = 1, n
    call solve
    call tiny
    do i = 1, n
      call cell(i)
    end do
  end do
contains
  subroutine tiny
  end subroutine
end",
        expect![[r#"
            MAIN__ 1-13 probed
              start_timer -> start_timer_ small
              do #1 3-9 probed
                solve -> solve_ probed
                tiny -> p::tiny small
                do #4 6-8
                  cell -> cell_ small
            p::tiny 11-12 small
        "#]],
    );
}
